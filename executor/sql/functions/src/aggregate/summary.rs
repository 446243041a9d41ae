//! The states that a [`Fold`](super::Fold) keeps.
//!
//! The sums are taken in the order in which Spark takes them, since that decides their last digits.

use serde::{Deserialize, Serialize};

/// Which running statistic a state holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Summary {
    /// The count, the mean, and the sums of the second to fourth powers of deviations.
    Moments,
    /// The count, both means, and the sums of the deviations' products and of each one's squares.
    Pairs,
    /// Whether there was a value, and the product so far. The three bitwise states are alike.
    Product,
    BitAnd,
    BitOr,
    BitXor,
    /// HyperLogLog's registers, a byte each, chosen by this many bits of a hash.
    Registers(u32),
}

pub fn doubles<const N: usize>(state: impl IntoIterator<Item = u64>) -> [f64; N] {
    let mut words = state.into_iter();
    std::array::from_fn(|_| words.next().map_or(0.0, f64::from_bits))
}

fn update<const N: usize>(state: &mut [u64], step: impl FnOnce([f64; N]) -> [f64; N]) {
    let next = step(doubles(state.iter().copied()));
    state.copy_from_slice(&next.map(f64::to_bits));
}

impl Summary {
    /// How many 64-bit words a state has.
    pub fn width(self) -> usize {
        match self {
            Self::Moments => 5,
            Self::Pairs => 6,
            Self::Registers(bits) => (1 << bits) / 8,
            _ => 2,
        }
    }

    #[inline]
    pub fn add(self, state: &mut [u64], first: u64, second: u64) {
        let (x, y) = (f64::from_bits(first), f64::from_bits(second));
        match self {
            Self::Moments => update(state, |[count, mean, m2, m3, m4]| {
                let deviation = x - mean;
                let step = deviation / (count + 1.0);
                let (square, step_square) = (deviation * deviation, step * step);
                let m2 = m2 + deviation * (deviation - step);
                let m3 = m3 - 3.0 * step * m2 + deviation * (square - step_square);
                let m4 = m4 - 4.0 * step * m3 - 6.0 * step_square * m2
                    + deviation * (deviation * square - step * step_square);
                [count + 1.0, mean + step, m2, m3, m4]
            }),
            Self::Pairs => update(state, |[count, x_mean, y_mean, xy, xx, yy]| {
                let (count, dx, dy) = (count + 1.0, x - x_mean, y - y_mean);
                let (x_mean, y_mean) = (x_mean + dx / count, y_mean + dy / count);
                [
                    count,
                    x_mean,
                    y_mean,
                    xy + dx * (y - y_mean),
                    xx + dx * (x - x_mean),
                    yy + dy * (y - y_mean),
                ]
            }),
            Self::Registers(bits) => {
                let (register, rest) =
                    ((first >> (64 - bits)) as usize, first << bits | 1 << (bits - 1));
                let rank = u64::from(rest.leading_zeros() + 1) << (register % 8 * 8);
                state[register / 8] = larger_bytes(state[register / 8], rank);
            }
            _ => self.merge(state, &[1, first]),
        }
    }

    pub fn merge(self, state: &mut [u64], other: &[u64]) {
        let theirs = other.iter().copied();
        match self {
            Self::Registers(_) => {
                state
                    .iter_mut()
                    .zip(other)
                    .for_each(|(word, other)| *word = larger_bytes(*word, *other));
            }
            _ if other[0] == 0 => {}
            Self::Moments => update(state, |[n1, mean, m2, m3, m4]| {
                let [n2, their_mean, their_m2, their_m3, their_m4] = doubles(theirs);
                let deviation = their_mean - mean;
                let step = deviation / (n1 + n2);
                [
                    n1 + n2,
                    mean + step * n2,
                    m2 + their_m2 + deviation * step * n1 * n2,
                    m3 + their_m3
                        + step * step * deviation * n1 * n2 * (n1 - n2)
                        + 3.0 * step * (n1 * their_m2 - n2 * m2),
                    m4 + their_m4
                        + step * step * step * deviation * n1 * n2 * (n1 * n1 - n1 * n2 + n2 * n2)
                        + 6.0 * step * step * (n1 * n1 * their_m2 + n2 * n2 * m2)
                        + 4.0 * step * (n1 * their_m3 - n2 * m3),
                ]
            }),
            Self::Pairs => update(state, |[n1, x_mean, y_mean, xy, xx, yy]| {
                let [n2, their_x, their_y, their_xy, their_xx, their_yy] = doubles(theirs);
                let (dx, dy) = (their_x - x_mean, their_y - y_mean);
                let (x_step, y_step) = (dx / (n1 + n2), dy / (n1 + n2));
                [
                    n1 + n2,
                    x_mean + x_step * n2,
                    y_mean + y_step * n2,
                    xy + their_xy + dx * y_step * n1 * n2,
                    xx + their_xx + dx * x_step * n1 * n2,
                    yy + their_yy + dy * y_step * n1 * n2,
                ]
            }),
            _ if state[0] == 0 => state.copy_from_slice(other),
            Self::Product => {
                state[1] = (f64::from_bits(state[1]) * f64::from_bits(other[1])).to_bits()
            }
            Self::BitAnd => state[1] &= other[1],
            Self::BitOr => state[1] |= other[1],
            Self::BitXor => state[1] ^= other[1],
        }
    }
}

fn larger_bytes(left: u64, right: u64) -> u64 {
    let (left, right) = (left.to_le_bytes(), right.to_le_bytes());
    u64::from_le_bytes(std::array::from_fn(|at| left[at].max(right[at])))
}
