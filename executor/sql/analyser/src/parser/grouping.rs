//! `GROUP BY`, with `ROLLUP`, `CUBE` and `GROUPING SETS` spelt out as sets of keys.

use itertools::Itertools;

use super::Parser;
use crate::Result;
use crate::tree::{Expression, Grouping, GroupingSets, cube, grouping_sets, rollup};

impl Parser<'_> {
    pub(super) fn grouping(&mut self) -> Result<Grouping> {
        let at = self.at();
        let grouping = self.unplaced_grouping().map_err(|error| error.or_at(at))?;
        if let Grouping::Sets { sets, .. } = &grouping {
            self.count_sets(sets)?;
        }
        Ok(grouping)
    }

    fn count_sets(&mut self, sets: &[Vec<usize>]) -> Result<()> {
        // A key's index is far smaller than a part.
        self.count_copies(1, sets.iter().map(|set| 1 + set.len() / 8).sum())
    }

    fn unplaced_grouping(&mut self) -> Result<Grouping> {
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
        let singles: GroupingSets = (0..keys.len()).map(|index| vec![index]).collect();
        let sets = if !plain {
            grouping_sets(elements.into_iter().multi_cartesian_product().map(|sets| sets.concat()))?
        } else if self.eat("WITH ROLLUP") {
            rollup(&singles)?
        } else if self.eat("WITH CUBE") {
            cube(&singles)?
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

    fn analytic(&mut self, keys: &mut Vec<Expression>) -> Result<Option<GroupingSets>> {
        let sets = if self.sees("ROLLUP (") || self.sees("CUBE (") {
            let is_cube = self.advance().is("CUBE");
            let parts = self.tuple(|parser| parser.grouping_set(keys))?;
            let sets = if is_cube { cube(&parts)? } else { rollup(&parts)? };
            self.count_sets(&sets)?;
            sets
        } else if self.eat("GROUPING SETS") {
            let element = |parser: &mut Self| match parser.nested(|p| p.analytic(keys))? {
                Some(sets) => Ok(sets),
                None => Ok(vec![parser.grouping_set(keys)?]),
            };
            grouping_sets(self.tuple(element)?.into_iter().flatten())?
        } else if self.eat("( )") {
            vec![Vec::new()]
        } else {
            return Ok(None);
        };
        Ok(Some(sets))
    }

    fn grouping_set(&mut self, keys: &mut Vec<Expression>) -> Result<Vec<usize>> {
        let first = keys.len();
        if !self.eat("( )") {
            keys.extend(self.expression()?.into_row());
        }
        Ok((first..keys.len()).collect())
    }
}
