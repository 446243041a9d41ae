//! `NOT IN`, where a null on either side counts as a match.
//!
//! DataFusion's join keeps "saw a null" in one process, so these become ordinary joins here.

use datafusion_common::{JoinType, Result, ScalarValue};
use datafusion_expr::utils::conjunction;
use datafusion_expr::{Expr, ident, lit};

use crate::fragment::Fragment;
use crate::query::Query;
use crate::tree::{Join, Name};

impl Query<'_> {
    pub(super) async fn not_in(
        &self,
        sides: [Fragment; 2],
        join: &Join,
        columns: &[Name],
    ) -> Result<Fragment> {
        let [left, right] = sides;
        let right = self.store(right, &join.keys_of(1), left.estimate.bytes()).await?;
        let plain = Join { not_in_keys: 0, ..join.clone() };
        let mark_with = async |left: Fragment, join: &Join, mark: &Name| {
            let columns = [left.names(), vec![mark.clone()]].concat();
            let join = Join { kind: JoinType::LeftMark, mark: mark.clone(), ..join.clone() };
            self.join([left, right.clone()], &join, &columns).await
        };

        // `possible` is true for a row that some row of the right side equals or might equal.
        let (left, possible) = match (join.keys.as_slice(), &join.filter) {
            ([[key, value]], None) => (left, self.possible_match(key, &right, value).await?),
            _ => {
                let (values, scope) = join.keys.split_at(join.not_in_keys.min(join.keys.len()));
                let not_unequal =
                    values.iter().map(|[left, right]| ident(left).eq(ident(right)).is_not_false());
                let filter = conjunction(join.filter.clone().into_iter().chain(not_unequal));
                let loose = Join { keys: scope.to_vec(), filter, ..plain.clone() };
                if join.kind == JoinType::LeftAnti {
                    return self.join([left, right], &loose, columns).await;
                }
                let possible = format!("{} possible", join.mark);
                (mark_with(left, &loose, &possible).await?, ident(possible))
            }
        };
        if join.kind == JoinType::LeftAnti {
            return self.join([left.filter(&!possible)?, right], &plain, columns).await;
        }
        let certain = format!("{} certain", join.mark);
        // The mark is null where the answer is unknown.
        let answer = ident(&certain).or(possible.and(lit(ScalarValue::Boolean(None))));
        mark_with(left, &plain, &certain).await?.add_columns(&[(join.mark.clone(), answer)])
    }

    /// For one uncorrelated value: whether `key` may match through a null. `right` is stored.
    async fn possible_match(&self, key: &Name, right: &Fragment, value: &Name) -> Result<Expr> {
        if right.stored.as_ref().is_some_and(|stored| stored.rows == 0) {
            self.rely_on(right);
            return Ok(lit(false));
        }
        let nulls = self
            .collect_and_rely_on(right.clone().filter(&ident(value).is_null())?.first_of_each(1))
            .await?;
        Ok(if nulls.is_empty() { ident(key).is_null() } else { lit(true) })
    }
}
