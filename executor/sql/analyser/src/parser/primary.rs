//! The operands of operators: names, `CASE`, subqueries and whatever stands in parentheses.

use super::Parser;
use crate::Result;
use crate::tree::{Expression, ExpressionKind};

impl Parser<'_> {
    pub(super) fn primary(&mut self) -> Result<Expression> {
        let at = self.at();
        if let Some(literal) = self.literal()? {
            return Ok(literal.at(at));
        }
        let kind = if self.eat("*") {
            self.star(Vec::new())?
        } else if self.sees_subquery() {
            ExpressionKind::ScalarSubquery(Box::new(self.parenthesised(Self::query)?))
        } else if self.sees("(") {
            let mut values = self.tuple(Self::named_expression)?;
            let is_row = values.len() > 1;
            return Ok(if is_row {
                Expression::call("struct", values, at)
            } else {
                values.remove(0)
            });
        } else if self.sees("CASE") && !self.ahead(1).is_any(&[",", ")", "FROM", "AS", "=", "."]) {
            self.case()?
        } else if self.sees("?") || self.sees(":") {
            return self.parameter();
        } else if !self.peek().is_identifier() || self.sees_clause_for_operand() {
            return Err(self.expected("an expression"));
        } else if self.ahead(1).is("(") && !self.sees("IDENTIFIER") {
            return self.call();
        } else {
            let parts = self.dotted_name()?;
            if self.eat(". *") { self.star(parts)? } else { ExpressionKind::Name(parts) }
        };
        Ok(kind.at(at))
    }

    /// Tells a missing operand, as in `SELECT a, FROM t`, from a column named like a keyword.
    fn sees_clause_for_operand(&self) -> bool {
        const AFTER_OPERAND: [&str; 12] =
            ["FROM", "AS", "IS", "IN", "AND", "OR", "NOT", "LIKE", "BETWEEN", "ASC", "DESC", "END"];
        let next = self.ahead(1);
        self.peek().is_any(&["FROM", "WHERE", "SELECT", "GROUP", "ORDER"])
            && (self.sees_clause() || self.sees("SELECT"))
            && (next.is("(") || next.is_identifier() && !next.is_any(&AFTER_OPERAND))
    }

    fn star(&mut self, qualifier: Vec<String>) -> Result<ExpressionKind> {
        let mut except = Vec::new();
        if self.sees("EXCEPT (") && !self.starts_query(2) {
            self.advance();
            except = self.tuple(Self::dotted_name)?;
        }
        Ok(ExpressionKind::Star { qualifier, except })
    }

    fn case(&mut self) -> Result<ExpressionKind> {
        self.expect("CASE")?;
        let operand = (!self.sees("WHEN")).then(|| self.measured(Self::expression)).transpose()?;
        self.expect("WHEN")?;
        let mut branches = Vec::new();
        while branches.is_empty() || self.eat("WHEN") {
            let (at, mut condition) = (self.at(), self.expression()?);
            if let Some((operand, size)) = &operand {
                self.count_copies(usize::from(!branches.is_empty()), *size)?;
                condition = Expression::call("=", vec![operand.clone(), condition], at);
            }
            self.expect("THEN")?;
            branches.push((condition, self.expression()?));
        }
        let otherwise = self.after("ELSE", Self::expression)?.map(Box::new);
        self.expect("END")?;
        Ok(ExpressionKind::Case { branches, otherwise })
    }
}
