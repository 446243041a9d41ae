//! Function calls, those with a syntax of their own, and their windows.

use super::Parser;
use super::lexer::Kind;
use crate::Result;
use crate::tree::{Bound, Call, Expression, ExpressionKind, Frame, Window, WindowSpec};

impl Parser<'_> {
    pub(super) fn call(&mut self) -> Result<Expression> {
        let at = self.at();
        let name = self.identifier()?.to_lowercase();
        if name == "exists" && self.sees_subquery() {
            return Ok(ExpressionKind::Exists(Box::new(self.parenthesised(Self::query)?)).at(at));
        }
        self.expect("(")?;
        if name == "cast" || name == "try_cast" {
            let value = Box::new(self.expression()?);
            self.expect("AS")?;
            let to = self.data_type()?;
            self.expect(")")?;
            return Ok(ExpressionKind::Cast { value, to, or_null: name == "try_cast" }.at(at));
        }
        let mut call = Call { name, ..Call::default() };
        if !self.sees(")") {
            self.arguments(&mut call)?;
        }
        call.ignore_nulls = self.null_treatment();
        self.expect(")")?;
        if self.eat("WITHIN GROUP ( ORDER BY") {
            call.within_group = Some(self.sort_key()?);
            self.expect(")")?;
        }
        if self.eat("FILTER ( WHERE") {
            call.filter = Some(self.expression()?);
            self.expect(")")?;
        }
        call.ignore_nulls = self.null_treatment().or(call.ignore_nulls);
        call.over = self.after("OVER", Self::window)?;
        Ok(ExpressionKind::Call(Box::new(call)).at(at))
    }

    fn null_treatment(&mut self) -> Option<bool> {
        self.choose(&[("IGNORE NULLS", true), ("RESPECT NULLS", false)])
    }

    fn arguments(&mut self, call: &mut Call) -> Result<()> {
        const UNITS: [&str; 11] = [
            "YEAR",
            "QUARTER",
            "MONTH",
            "WEEK",
            "DAY",
            "DAYOFYEAR",
            "HOUR",
            "MINUTE",
            "SECOND",
            "MILLISECOND",
            "MICROSECOND",
        ];
        let at = self.at();
        let unit_first = self.peek().is_any(&UNITS) && self.ahead(1).is(",");
        call.arguments = match call.name.as_str() {
            "extract" if self.ahead(1).is("FROM") => {
                let quoted = self.peek().kind == Kind::String;
                let field = if quoted { self.string()? } else { self.identifier()? };
                self.expect("FROM")?;
                vec![Expression::string(field, at), self.value()?]
            }
            "substring" | "substr" => self.keyword_arguments(&["FROM", "FOR"])?,
            "overlay" => self.keyword_arguments(&["PLACING", "FROM", "FOR"])?,
            "position" => {
                let mut arguments = self.list(Self::value)?;
                if let Some(text) = self.after("IN", Self::value)? {
                    arguments.push(text);
                    call.name = "locate".to_owned();
                }
                arguments
            }
            "trim" => return self.trim_arguments(call),
            "struct" => self.list(Self::named_expression)?,
            "timestampadd" | "dateadd" | "date_add" | "timestampdiff" | "datediff"
            | "date_diff"
                if unit_first =>
            {
                let unit = self.advance().text;
                self.expect(",")?;
                let mut arguments = self.list(Self::expression)?;
                // With two arguments in all, the first is a column named like a unit.
                if arguments.len() == 1 {
                    arguments.insert(0, ExpressionKind::Name(vec![unit.to_owned()]).at(at));
                } else {
                    let adds = call.name.ends_with("add");
                    call.name = if adds { "timestampadd" } else { "timestampdiff" }.to_owned();
                    arguments.insert(0, Expression::string(unit, at));
                }
                arguments
            }
            _ => {
                call.distinct = self.set_quantifier() == Some(true);
                self.list(Self::argument)?
            }
        };
        Ok(())
    }

    /// `true` for `DISTINCT` and `false` for `ALL`, unless the word is a column's name.
    pub(super) fn set_quantifier(&mut self) -> Option<bool> {
        let is_column = self.ahead(1).is_any(&[",", ")", "FROM"]);
        if is_column { None } else { self.choose(&[("DISTINCT", true), ("ALL", false)]) }
    }

    /// Arguments that commas or the given keywords separate.
    fn keyword_arguments(&mut self, keywords: &[&str]) -> Result<Vec<Expression>> {
        let mut arguments = self.list(Self::value)?;
        for keyword in keywords {
            arguments.extend(self.after(keyword, Self::value)?);
        }
        Ok(arguments)
    }

    fn trim_arguments(&mut self, call: &mut Call) -> Result<()> {
        let sides = [("BOTH", "trim"), ("LEADING", "ltrim"), ("TRAILING", "rtrim")];
        if !self.ahead(1).is_any(&[",", ")"])
            && let Some(function) = self.choose(&sides)
        {
            call.name = function.to_owned();
        }
        self.eat("FROM");
        call.arguments = self.keyword_arguments(&["FROM"])?;
        Ok(())
    }

    pub(super) fn window(&mut self) -> Result<Window> {
        if !self.sees("(") {
            return Ok(Window::Named(self.identifier()?));
        }
        self.parenthesised(|parser| {
            if !parser.sees(")") && parser.ahead(1).is(")") {
                return Ok(Window::Named(parser.identifier()?));
            }
            let mut spec = WindowSpec { partition_by: vec![], order_by: vec![], frame: None };
            if parser.eat_any(&["PARTITION BY", "DISTRIBUTE BY"]) {
                spec.partition_by = parser.list(Self::expression)?;
            }
            if parser.eat_any(&["ORDER BY", "SORT BY"]) {
                spec.order_by = parser.list(Self::sort_key)?;
            }
            if let Some(rows) = parser.choose(&[("ROWS", true), ("RANGE", false)]) {
                let between = parser.eat("BETWEEN");
                let (start, mut end) = (parser.bound()?, Bound::CurrentRow);
                if between {
                    parser.expect("AND")?;
                    end = parser.bound()?;
                }
                spec.frame = Some(Frame { rows, start, end });
            }
            Ok(Window::Inline(Box::new(spec)))
        })
    }

    fn bound(&mut self) -> Result<Bound> {
        if self.eat("CURRENT ROW") {
            return Ok(Bound::CurrentRow);
        }
        let distance = if self.eat("UNBOUNDED") { None } else { Some(self.value()?) };
        match self.choose(&[("PRECEDING", true), ("FOLLOWING", false)]) {
            Some(true) => Ok(Bound::Preceding(distance)),
            Some(false) => Ok(Bound::Following(distance)),
            None => Err(self.expected("PRECEDING or FOLLOWING")),
        }
    }
}
