//! `describe`, `summary` and `df.stat`.

use std::sync::Arc;

use bytes::Bytes;
use firesteel_functions::types;
use firesteel_sql::tree::{
    Expression, ExpressionKind, FrameOperation, JoinCriteria, JoinKind, Relation, RelationKind,
    Unpivot,
};
use firesteel_sql::{Frame, Result, SparkError, compose};
use itertools::Itertools;

use super::{Translator, query};
use crate::error::present;
use crate::expression::{call, named};
use crate::{literal, proto};

const DESCRIBED: [&str; 5] = ["count", "mean", "stddev", "min", "max"];
const SUMMARISED: [&str; 8] = ["count", "mean", "stddev", "min", "25%", "50%", "75%", "max"];

/// `:a` is the column, and `:b` the same as a number.
fn statistic(name: &str) -> Result<String> {
    Ok(match name.to_lowercase().as_str() {
        function @ ("count" | "min" | "max" | "approx_count_distinct") => format!("{function}(:a)"),
        function @ ("mean" | "stddev") => format!("{function}(:b)"),
        "count_distinct" => "count(DISTINCT :a)".to_owned(),
        other => match other.strip_suffix('%').and_then(|number| number.parse::<f64>().ok()) {
            Some(percent @ 0.0..=100.0) => format!("percentile_approx(:b, {}D)", percent / 100.0),
            _ => {
                return Err(SparkError::new(
                    "UNRECOGNIZED_STATISTIC",
                    format!("'{name}' is no statistic."),
                ));
            }
        },
    })
}

impl Translator<'_> {
    pub(super) fn describe(&self, describe: &proto::StatDescribe) -> Result<Relation> {
        let (mut frame, columns) = (
            self.frame(&describe.input)?,
            describe.cols.iter().map(|name| named(name)).collect::<Result<Vec<_>>>()?,
        );
        if !columns.is_empty() {
            frame = self.run.analyse(frame.relation().select(columns))?;
        }
        self.summary(frame, &DESCRIBED.map(String::from))
    }

    pub(super) fn summary(&self, frame: Arc<Frame>, names: &[String]) -> Result<Relation> {
        let names = if names.is_empty() { &SUMMARISED.map(String::from) } else { names };
        let columns = frame
            .columns()
            .enumerate()
            .filter(|(_, (_, data_type, _))| data_type.is_numeric() || **data_type == types::STRING)
            .collect_vec();
        let (mut items, mut groups) = (vec![compose("count(1)", [])?], Vec::new());
        for name in names {
            let (text, first) = (format!("string({})", statistic(name)?), items.len());
            for (index, (_, data_type, _)) in &columns {
                let number = compose(
                    if data_type.is_numeric() { ":a" } else { "try_cast(:a AS DOUBLE)" },
                    [Expression::column(*index)],
                )?;
                items.push(compose(&text, [Expression::column(*index), number])?);
            }
            groups
                .push((Some(name.clone()), (first..items.len()).map(Expression::column).collect()));
        }
        Ok(RelationKind::Unpivot(Box::new(Unpivot {
            input: frame.relation().grouped(Vec::new(), items),
            kept: Some(Vec::new()),
            value_names: columns.iter().map(|(_, (name, ..))| (*name).to_owned()).collect(),
            label_name: "summary".to_owned(),
            groups,
            include_nulls: true,
        }))
        .into())
    }

    pub(super) fn crosstab(&self, crosstab: &proto::StatCrosstab) -> Result<Relation> {
        let labels = [
            compose("coalesce(string(:a), 'null')", [named(&crosstab.col1)?])?,
            compose("replace(coalesce(string(:a), 'null'), '`', '')", [named(&crosstab.col2)?])?,
        ];
        let key = Expression::column(0).aliased(format!("{}_{}", crosstab.col1, crosstab.col2));
        let counts = self.pivot(
            self.relation(&crosstab.input)?.select(labels),
            vec![key],
            vec![compose("count(1)", [])?],
            Expression::column(1),
            Vec::new(),
        )?;
        let counts = self.run.analyse(counts)?;
        let filled = |index| {
            ExpressionKind::Replacing(index, call("zeroifnull", [Expression::column(index)]).into())
                .into()
        };
        Ok(counts.relation().select(
            [Expression::column(0)].into_iter().chain((1..counts.columns().count()).map(filled)),
        ))
    }

    /// Computes the aggregate in `text` over two numeric columns. As in Spark, a null counts as
    /// zero.
    pub(super) fn moment(&self, text: &str, input: &Bytes, names: [&str; 2]) -> Result<Relation> {
        let columns = self.numeric_columns(input, &names)?;
        let numbers =
            [0, 1].map(|index| call("zeroifnull", [call("double", [Expression::column(index)])]));
        Ok(columns.grouped(Vec::new(), vec![compose(text, numbers)?]))
    }

    fn numeric_columns(&self, input: &Bytes, names: &[impl AsRef<str>]) -> Result<Relation> {
        let columns = names.iter().map(|name| named(name.as_ref())).collect::<Result<Vec<_>>>()?;
        let frame = self.run.analyse(self.relation(input)?.select(columns))?;
        match frame.columns().find(|(_, data_type, _)| !data_type.is_numeric()) {
            Some((name, data_type, _)) => Err(SparkError::new(
                "NOT_NUMERIC_COLUMN",
                format!("The column `{name}` is of the type {}.", types::sql(data_type)),
            )),
            None => Ok(frame.relation()),
        }
    }

    pub(super) fn quantiles(&self, quantiles: &proto::StatApproxQuantile) -> Result<Relation> {
        let shares =
            call("array", quantiles.probabilities.iter().copied().map(Expression::literal));
        let text = "coalesce(percentile_approx(nanvl(double(:a), NULL), :b, :c), array())";
        // With no error allowed, the sketch keeps every one of up to a billion values.
        let accuracy = (1.0 / quantiles.relative_error).ceil().clamp(1.0, i32::MAX.into());
        let accuracy = Expression::literal(accuracy as i32);
        let each = (0..quantiles.cols.len()).map(|index| {
            compose(text, [Expression::column(index), shares.clone(), accuracy.clone()])
        });
        let all = call("array", each.collect::<Result<Vec<_>>>()?).aliased("approx_quantile");
        Ok(self.numeric_columns(&quantiles.input, &quantiles.cols)?.grouped(Vec::new(), vec![all]))
    }

    /// Gives exactly the frequent values, where Spark may add others.
    pub(super) fn frequent_items(&self, frequent: &proto::StatFreqItems) -> Result<Relation> {
        const ITEMS: &str = "SELECT transform(collect_list(struct(item)), entry -> entry.item) FROM (SELECT item, count(1) AS n FROM t GROUP BY item) \
            WHERE n >= :a * (SELECT count(1) FROM t)";
        let (frame, mut all) = (self.frame(&frequent.input)?, Relation::from(RelationKind::OneRow));
        for name in &frequent.cols {
            let items = query(
                ITEMS,
                frame.relation().select([named(name)?.aliased("item")]),
                [Expression::literal(frequent.support.unwrap_or(0.01))],
            )?;
            all = all.join(
                items.select([Expression::column(0).aliased(format!("{name}_freqItems"))]),
                JoinKind::Inner,
                JoinCriteria::None,
                false,
            );
        }
        Ok(all)
    }

    pub(super) fn sample_by(&self, sample: &proto::StatSampleBy) -> Result<Relation> {
        let column = self.expression(&sample.col)?;
        let mut branches = vec![(Expression::literal(false), Expression::literal(0.0))];
        for share in &sample.fractions {
            if !(0.0..=1.0).contains(&share.fraction) {
                return Err(SparkError::new(
                    "INVALID_FRACTION_OF_SAMPLE",
                    format!("A sample cannot take the fraction {}.", share.fraction),
                ));
            }
            let stratum = literal::read(present(share.stratum.as_ref(), "a stratum")?)?;
            branches.push((
                call("<=>", [column.clone(), stratum]),
                Expression::literal(share.fraction),
            ));
        }
        let chosen = call(
            "<",
            [
                call("rand", sample.seed.map(Expression::literal)),
                ExpressionKind::Case { branches, otherwise: None }.into(),
            ],
        );
        Ok(self.relation(&sample.input)?.then(FrameOperation::Filter(chosen)))
    }
}
