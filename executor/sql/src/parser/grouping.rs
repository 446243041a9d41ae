//! `GROUP BY`, with `ROLLUP`, `CUBE` and `GROUPING SETS` spelt out as sets of keys.

use itertools::Itertools;

use super::Parser;
use crate::Result;
use crate::tree::{Expression, Grouping};

const MAX_SETS: usize = 4096;

/// Each set lists indexes into the keys read so far.
type Sets = Vec<Vec<usize>>;

impl Parser<'_> {
    pub(super) fn grouping(&mut self) -> Result<Grouping> {
        let mut keys = Vec::new();
        let mut plain = true;
        let elements = self.list(|parser| match parser.analytic(&mut keys)? {
            Some(sets) => {
                plain = false;
                Ok(sets)
            }
            None => {
                keys.push(parser.expression()?);
                Ok(vec![vec![keys.len() - 1]])
            }
        })?;
        let singles: Sets = (0..keys.len()).map(|index| vec![index]).collect();
        let sets = if !plain {
            self.check_set_count(elements.iter().map(Vec::len))?;
            elements.into_iter().multi_cartesian_product().map(|sets| sets.concat()).collect()
        } else if self.eat("WITH ROLLUP") {
            rollup(&singles)
        } else if self.eat("WITH CUBE") {
            self.cube(&singles)?
        } else if let Some(sets) = self.analytic(&mut keys)? {
            sets
        } else if let [key] = &keys[..]
            && key.as_bare_name().is_some_and(|name| name.eq_ignore_ascii_case("all"))
        {
            return Ok(Grouping::All);
        } else {
            return Ok(Grouping::Keys(keys));
        };
        Ok(Grouping::Sets { keys, sets })
    }

    fn analytic(&mut self, keys: &mut Vec<Expression>) -> Result<Option<Sets>> {
        let sets = if self.sees("ROLLUP (") || self.sees("CUBE (") {
            let is_cube = self.advance().is("CUBE");
            let parts = self.tuple(|parser| parser.grouping_set(keys))?;
            if is_cube { self.cube(&parts)? } else { rollup(&parts) }
        } else if self.eat("GROUPING SETS") {
            let element = |parser: &mut Self| match parser.nested(|p| p.analytic(keys))? {
                Some(sets) => Ok(sets),
                None => Ok(vec![parser.grouping_set(keys)?]),
            };
            self.tuple(element)?.concat()
        } else if self.eat("( )") {
            vec![Vec::new()]
        } else {
            return Ok(None);
        };
        self.check_set_count([sets.len()])?;
        Ok(Some(sets))
    }

    fn grouping_set(&mut self, keys: &mut Vec<Expression>) -> Result<Vec<usize>> {
        let first = keys.len();
        if !self.eat("( )") {
            keys.extend(self.expression()?.into_row());
        }
        Ok((first..keys.len()).collect())
    }

    fn cube(&self, parts: &[Vec<usize>]) -> Result<Sets> {
        self.check_set_count(parts.iter().map(|_| 2))?;
        Ok(parts.iter().cloned().powerset().map(|subset| subset.concat()).collect())
    }

    fn check_set_count(&self, factors: impl IntoIterator<Item = usize>) -> Result<()> {
        if factors.into_iter().fold(1, usize::saturating_mul) > MAX_SETS {
            return Err(self.at().unsupported(format!("more than {MAX_SETS} grouping sets")));
        }
        Ok(())
    }
}

fn rollup(parts: &[Vec<usize>]) -> Sets {
    (0..=parts.len()).rev().map(|length| parts[..length].concat()).collect()
}
