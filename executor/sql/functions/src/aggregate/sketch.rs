//! Greenwald and Khanna's sketch of quantiles, with the buffer and the thresholds that Spark uses.

use std::mem::take;

use itertools::Itertools;

/// Values wait until they are so many, and are then sorted in together.
const WAITING_VALUES: usize = 50_000;
/// A sketch with fewer samples is not thinned while values are added.
const FEW_SAMPLES: usize = 10_000;

#[derive(Debug, Clone, Copy)]
struct Sample {
    value: f64,
    /// How many values it stands for. Summed from the first sample, that is its least possible rank.
    weight: u64,
    /// How much greater its rank may be.
    slack: u64,
}

/// Every method takes the same `error`: the share of all values by which a rank may be off.
#[derive(Debug, Clone, Default)]
pub struct Sketch {
    waiting: Vec<f64>,
    samples: Vec<Sample>,
    count: u64,
    is_thinned: bool,
}

/// The uncertainty in rank that a sample of so many values may have.
fn allowance(count: u64, error: f64) -> f64 {
    2.0 * error * count as f64
}

impl Sketch {
    pub fn add(&mut self, value: f64, error: f64) {
        self.waiting.push(value);
        self.is_thinned = false;
        if self.waiting.len() >= WAITING_VALUES {
            self.sort_in(error);
            if self.samples.len() >= FEW_SAMPLES {
                self.thin(error);
            }
        }
    }

    fn sort_in(&mut self, error: f64) {
        let mut values = take(&mut self.waiting);
        values.sort_unstable_by(f64::total_cmp);
        let mut old = take(&mut self.samples).into_iter().peekable();
        self.samples.reserve(old.len() + values.len());
        for (index, value) in values.iter().enumerate() {
            self.samples
                .extend(old.peeking_take_while(|sample| sample.value.total_cmp(value).is_le()));
            self.count += 1;
            let is_extreme = self.samples.is_empty() || old.len() == 0 && index + 1 == values.len();
            let slack = if is_extreme { 0 } else { allowance(self.count, error) as u64 };
            self.samples.push(Sample { value: *value, weight: 1, slack });
        }
        self.samples.extend(old);
    }

    /// From the greatest down, each sample takes in as many smaller ones as it may. The least stays.
    fn thin(&mut self, error: f64) {
        if std::mem::replace(&mut self.is_thinned, true) {
            return;
        }
        self.sort_in(error);
        let Some((least, rest)) = self.samples.split_first() else { return };
        let allowed = allowance(self.count, error);
        let thinned = rest.iter().rev().copied().coalesce(|kept, next| {
            let weight = kept.weight + next.weight;
            if ((weight + kept.slack) as f64) < allowed {
                Ok(Sample { weight, ..kept })
            } else {
                Err((kept, next))
            }
        });
        self.samples = thinned.chain([*least]).collect();
        self.samples.reverse();
    }

    /// Takes in a sketch of other values, from [`Self::into_words`].
    pub fn merge(&mut self, words: impl Iterator<Item = u64>, error: f64) {
        let sample =
            |(value, weight, slack)| Sample { value: f64::from_bits(value), weight, slack };
        let theirs = words.tuples().map(sample).collect_vec();
        let counts = [
            self.count + self.waiting.len() as u64,
            theirs.iter().map(|sample| sample.weight).sum(),
        ];
        if counts[1] == 0 {
            return;
        }
        self.thin(error);
        let (sides, mut taken) = ([take(&mut self.samples), theirs], [0, 0]);
        while let [Some(ours), Some(theirs)] = [0, 1].map(|side| sides[side].get(taken[side])) {
            let side = usize::from(ours.value.total_cmp(&theirs.value).is_ge());
            // Among the other side's samples, its rank is as unsure as theirs.
            let added =
                if taken[1 - side] > 0 { allowance(counts[1 - side], error) as u64 } else { 0 };
            let sample = sides[side][taken[side]];
            self.samples.push(Sample { slack: sample.slack + added, ..sample });
            taken[side] += 1;
        }
        self.samples.extend([0, 1].into_iter().flat_map(|side| &sides[side][taken[side]..]));
        (self.count, self.is_thinned) = (counts[0] + counts[1], counts[0] == 0);
        self.thin(error);
    }

    pub fn into_words(mut self, error: f64) -> Vec<u64> {
        self.thin(error);
        let words = |sample: &Sample| [sample.value.to_bits(), sample.weight, sample.slack];
        self.samples.iter().flat_map(words).collect()
    }

    /// The value at each fraction of the ranks. `None` if there are no values.
    pub fn quantiles(mut self, fractions: &[f64], error: f64) -> Option<Vec<f64>> {
        self.thin(error);
        let (least, greatest) = (self.samples.first()?.value, self.samples.last()?.value);
        let tolerance = self.samples.iter().map(|sample| sample.weight + sample.slack).max()? / 2;
        let quantile = |fraction: &f64| {
            let (wanted, mut rank) = ((fraction * self.count as f64).ceil() as u64, 0);
            let is_near = |sample: &&Sample| {
                rank += sample.weight;
                rank + sample.slack <= wanted + tolerance && wanted <= rank + tolerance
            };
            match *fraction {
                _ if *fraction <= error => least,
                _ if *fraction >= 1.0 - error => greatest,
                _ => self.samples.iter().find(is_near).map_or(greatest, |sample| sample.value),
            }
        };
        Some(fractions.iter().map(quantile).collect())
    }

    /// What it holds on the heap.
    pub fn bytes(&self) -> usize {
        self.waiting.capacity() * size_of::<f64>() + self.samples.capacity() * size_of::<Sample>()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merged_sketches_stay_small_and_within_their_error() {
        const COUNT: u64 = 300_007;
        let (error, mut all) = (0.001, Sketch::default());
        for part in 0..3 {
            let mut sketch = Sketch::default();
            (part..COUNT).step_by(3).for_each(|row| sketch.add((row * 7919 % COUNT) as f64, error));
            let words = sketch.into_words(error);
            assert!(words.len() < 30_000, "{}", words.len());
            all.merge(words.into_iter(), error);
        }
        let fractions = [0.0, 0.01, 0.25, 0.5, 0.99, 1.0];
        for (fraction, found) in fractions.iter().zip(all.quantiles(&fractions, error).unwrap()) {
            assert!((found / COUNT as f64 - fraction).abs() <= error, "{fraction}: {found}");
        }
    }
}
