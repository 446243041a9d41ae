//! Operators and predicates, by precedence.

use datafusion_common::ScalarValue;

use super::Parser;
use super::lexer::Kind;
use crate::tree::{Expression, ExpressionKind, Logical, SortKey};
use crate::{Position, Result};

/// Each infix operator with its function and how tightly it binds. Longer spellings come first.
const INFIX: [(&str, &str, u8); 23] = [
    ("> > >", ">>>", 5),
    ("> >", ">>", 5),
    ("< <", "<<", 5),
    ("=", "=", 1),
    ("==", "=", 1),
    ("<=>", "<=>", 1),
    ("<>", "!=", 1),
    ("!=", "!=", 1),
    ("<", "<", 1),
    ("<=", "<=", 1),
    ("!>", "<=", 1),
    (">", ">", 1),
    (">=", ">=", 1),
    ("!<", ">=", 1),
    ("|", "|", 2),
    ("^", "^", 3),
    ("&", "&", 4),
    ("+", "+", 6),
    ("-", "-", 6),
    ("||", "concat", 6),
    ("*", "*", 7),
    ("/", "/", 7),
    ("%", "%", 7),
];
const DIV: (&str, &str, u8) = ("DIV", "div", 7);
const PREFIX_POWER: u8 = 8;

fn negate_if(negated: bool, value: Expression) -> Expression {
    let at = value.at;
    if negated { Expression::call("not", vec![value], at) } else { value }
}

fn combine(operator: Logical, mut operands: Vec<Expression>, at: Position) -> Expression {
    if operands.len() == 1 {
        return operands.remove(0);
    }
    ExpressionKind::Logical { operator, operands }.at(at)
}

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Result<Expression> {
        self.chain("OR", Logical::Or, |parser| parser.chain("AND", Logical::And, Self::negation))
    }

    /// An argument of a function, which may also be a lambda, have a name, or be a table.
    pub(super) fn argument(&mut self) -> Result<Expression> {
        let at = self.at();
        if self.peek().is_identifier() && self.ahead(1).is("=>") {
            let name = self.identifier()?;
            self.advance();
            return Ok(ExpressionKind::Named {
                name,
                value: Box::new(self.nested(Self::argument)?),
            }
            .at(at));
        }
        let is_listed = |at: &usize| self.ahead(*at).is_identifier() || self.ahead(*at).is(",");
        let end = if self.sees("(") { 2 + (1..).take_while(is_listed).count() } else { 1 };
        if self.ahead(end).is("->") {
            let parameters = self.tuple_or_one(Self::identifier)?;
            self.expect("->")?;
            return Ok(
                ExpressionKind::Lambda { parameters, body: Box::new(self.expression()?) }.at(at)
            );
        }
        if self.sees("TABLE") && (self.ahead(1).is("(") || self.ahead(1).is_identifier()) {
            return Ok(ExpressionKind::TableArgument(Box::new(self.table_argument()?)).at(at));
        }
        self.expression()
    }

    /// An expression with an optional alias.
    pub(super) fn named_expression(&mut self) -> Result<Expression> {
        let value = self.expression()?;
        let names = if self.eat("AS") {
            self.tuple_or_one(Self::identifier)?
        } else if self.sees_column_alias() {
            vec![self.identifier()?]
        } else {
            return Ok(value);
        };
        let at = value.at;
        Ok(ExpressionKind::Alias { value: Box::new(value), names }.at(at))
    }

    fn sees_column_alias(&self) -> bool {
        let ends_item = self.ahead(1).is_any(&[",", "FROM"]);
        self.peek().is_identifier() && (ends_item || !self.sees_clause()) && !self.sees("FOR")
    }

    pub(super) fn sort_key(&mut self) -> Result<SortKey> {
        let value = self.expression()?;
        let ascending = self.choose(&[("ASC", true), ("DESC", false)]).unwrap_or(true);
        let nulls_first = self.choose(&[("NULLS FIRST", true), ("NULLS LAST", false)]);
        Ok(SortKey { value, ascending, nulls_first: nulls_first.unwrap_or(ascending) })
    }

    fn chain(
        &mut self,
        keyword: &str,
        operator: Logical,
        operand: impl Fn(&mut Self) -> Result<Expression>,
    ) -> Result<Expression> {
        let at = self.at();
        let mut operands = vec![operand(self)?];
        while self.eat(keyword) {
            operands.push(operand(self)?);
        }
        Ok(combine(operator, operands, at))
    }

    fn negation(&mut self) -> Result<Expression> {
        let at = self.at();
        if self.eat_any(&["NOT", "!"]) {
            return Ok(Expression::call("not", vec![self.nested(Self::negation)?], at));
        }
        self.nested(|parser| {
            let (value, size) = parser.measured(|parser| parser.infix(0))?;
            parser.predicate(value, size)
        })
    }

    fn predicate(&mut self, value: Expression, size: usize) -> Result<Expression> {
        const PATTERNS: [(&str, &str); 4] =
            [("LIKE", "like"), ("ILIKE", "ilike"), ("RLIKE", "rlike"), ("REGEXP", "rlike")];
        if self.eat("IS") {
            return self.is_predicate(value);
        }
        let at = value.at;
        let negated = self.eat("NOT");
        let predicate = if self.eat("BETWEEN") {
            let low = self.value()?;
            self.expect("AND")?;
            Expression::call("between", vec![value, low, self.value()?], at)
        } else if self.eat("IN") {
            if self.sees_subquery() {
                let query = Box::new(self.parenthesised(Self::query)?);
                ExpressionKind::InSubquery { values: value.into_row(), query }.at(at)
            } else {
                let mut arguments = self.tuple(Self::expression)?;
                arguments.insert(0, value);
                Expression::call("in", arguments, at)
            }
        } else if let Some(function) = self.choose(&PATTERNS) {
            return self.pattern_match(function, (value, size), negated);
        } else if negated {
            return Err(self.expected("BETWEEN, IN, LIKE, ILIKE or RLIKE"));
        } else {
            value
        };
        Ok(negate_if(negated, predicate))
    }

    fn pattern_match(
        &mut self,
        function: &str,
        (value, size): (Expression, usize),
        negated: bool,
    ) -> Result<Expression> {
        let at = value.at;
        let quantifiers =
            [("ANY (", Logical::Or), ("SOME (", Logical::Or), ("ALL (", Logical::And)];
        if let Some(operator) = self.choose(&quantifiers) {
            if function == "like" {
                let name = format!(
                    "{}like{}",
                    if negated { "not" } else { "" },
                    if operator == Logical::Or { "any" } else { "all" }
                );
                let arguments = [vec![value], self.list(Self::expression)?].concat();
                return self.expect(")").map(|()| Expression::call(&name, arguments, at));
            }
            let patterns = self.list(Self::expression)?;
            self.expect(")")?;
            self.count_copies(patterns.len() - 1, size)?;
            let test = |pattern| {
                negate_if(negated, Expression::call(function, vec![value.clone(), pattern], at))
            };
            return Ok(combine(operator, patterns.into_iter().map(test).collect(), at));
        }
        let mut arguments = vec![value, self.value()?];
        arguments.extend(self.after("ESCAPE", Self::string)?.map(|c| Expression::string(c, at)));
        Ok(negate_if(negated, Expression::call(function, arguments, at)))
    }

    fn is_predicate(&mut self, value: Expression) -> Result<Expression> {
        let at = value.at;
        let negated = self.eat("NOT");
        if let Some(functions) = self.choose(&[
            ("NULL", ["isnull", "isnotnull"]),
            ("UNKNOWN", ["is unknown", "is not unknown"]),
        ]) {
            let function = functions[usize::from(negated)];
            return Ok(Expression::call(function, vec![value], at));
        }
        let (other, negated) = match self.choose(&[("TRUE", true), ("FALSE", false)]) {
            Some(truth) => (ExpressionKind::Literal(ScalarValue::from(truth)).at(at), negated),
            None if self.eat("DISTINCT FROM") => (self.value()?, !negated),
            None => return Err(self.expected("NULL, TRUE, FALSE, UNKNOWN or DISTINCT FROM")),
        };
        Ok(negate_if(negated, Expression::call("<=>", vec![value, other], at)))
    }

    /// An expression that stops before `AND`, `OR`, `IN` and the other predicates.
    pub(super) fn value(&mut self) -> Result<Expression> {
        self.nested(|parser| parser.infix(0))
    }

    /// Takes the operators that bind tighter than `floor`.
    fn infix(&mut self, floor: u8) -> Result<Expression> {
        let mut left = self.prefix()?;
        loop {
            let operators = if self.peek().kind == Kind::Symbol { &INFIX[..] } else { &[DIV] };
            let next = operators.iter().find(|(phrase, ..)| self.sees(phrase));
            let Some(&(phrase, function, power)) = next.filter(|(.., power)| *power > floor) else {
                return Ok(left);
            };
            self.expect(phrase)?;
            self.deepen()?;
            let (at, right) = (left.at, self.nested(|parser| parser.infix(power))?);
            left = match function {
                "!=" => negate_if(true, Expression::call("=", vec![left, right], at)),
                _ => Expression::call(function, vec![left, right], at),
            };
        }
    }

    fn prefix(&mut self) -> Result<Expression> {
        let at = self.at();
        // The sign belongs to the number, so that -2147483648 is an INT.
        let signed_number = self.sees("-") && self.ahead(1).kind == Kind::Number;
        let operators = [("-", "unary -"), ("+", "unary +"), ("~", "~")];
        if !signed_number && let Some(function) = self.choose(&operators) {
            let operand = self.nested(|parser| parser.infix(PREFIX_POWER))?;
            return Ok(Expression::call(function, vec![operand], at));
        }
        self.postfix()
    }

    /// The `:a.b[0]['c']` after a variant, which is named after its last field.
    fn variant_path(&mut self, variant: Expression) -> Result<Expression> {
        let (at, mut path, mut last) = (variant.at, "$".to_owned(), None);
        self.expect(":")?;
        loop {
            let field = if self.eat("[") {
                let field = match self.peek().kind {
                    Kind::Number => self.whole_number().map(|index: u32| {
                        path += &format!("[{index}]");
                        None
                    }),
                    _ => self.string().map(Some),
                }?;
                self.expect("]").map(|()| field)?
            } else if path == "$" || self.eat(".") {
                Some(self.identifier()?)
            } else {
                break;
            };
            path.extend(field.iter().map(|field| format!("['{field}']")));
            last = field.or(last);
        }
        let value =
            Expression::call("variant_get", vec![variant, Expression::string(path, at)], at);
        Ok(last.into_iter().fold(value, Expression::aliased))
    }

    fn postfix(&mut self) -> Result<Expression> {
        let mut value = self.primary()?;
        loop {
            self.collation()?;
            let at = value.at;
            let kind = if self.eat("[") {
                let index = Box::new(self.value()?);
                self.expect("]")?;
                ExpressionKind::Extract { base: Box::new(value), index }
            } else if let ExpressionKind::Name(parts) = &value.kind
                && self.eat(".")
            {
                ExpressionKind::Name([parts.clone(), vec![self.identifier()?]].concat())
            } else if self.eat(".") {
                let index = Box::new(Expression::string(self.identifier()?, at));
                ExpressionKind::Extract { base: Box::new(value), index }
            } else if self.sees(":") && (self.ahead(1).is_identifier() || self.ahead(1).is("[")) {
                self.variant_path(value)?.kind
            } else if self.eat("::") {
                let to = self.data_type()?;
                ExpressionKind::Cast { value: Box::new(value), to, or_null: false }
            } else {
                return Ok(value);
            };
            self.deepen()?;
            value = kind.at(at);
        }
    }
}
