//! The random number generators of Spark and its libraries, so that a seed gives Spark's numbers.

use crate::scalar::murmur;

/// Spark's `XORShiftRandom`.
pub struct XorShift {
    state: u64,
    spare_gaussian: Option<f64>,
}

impl XorShift {
    pub fn new(seed: i64) -> Self {
        const SCALAS_SEED: u32 = 0x3c07_4a61;
        let low = murmur(&seed.to_be_bytes(), SCALAS_SEED);
        let state = u64::from(murmur(&seed.to_be_bytes(), low)) << 32 | u64::from(low);
        Self { state, spare_gaussian: None }
    }

    pub fn bits(&mut self, count: u32) -> u64 {
        self.state ^= self.state << 21;
        self.state ^= self.state >> 35;
        self.state ^= self.state << 4;
        self.state & ((1 << count) - 1)
    }

    pub fn uniform(&mut self) -> f64 {
        ((self.bits(26) << 27) + self.bits(27)) as f64 / (1_u64 << 53) as f64
    }

    /// By the polar method, which gives two at a time.
    pub fn gaussian(&mut self) -> f64 {
        loop {
            if let Some(spare) = self.spare_gaussian.take() {
                return spare;
            }
            let (x, y) = (2.0 * self.uniform() - 1.0, 2.0 * self.uniform() - 1.0);
            let square = x * x + y * y;
            if square < 1.0 && square != 0.0 {
                let factor = (-2.0 * libm::log(square) / square).sqrt();
                self.spare_gaussian = Some(y * factor);
                return x * factor;
            }
        }
    }
}

fn halves(seed: i64) -> [u32; 2] {
    [(seed >> 32) as u32, seed as u32]
}

pub struct MersenneTwister(Box<rand_mt::Mt>);

impl MersenneTwister {
    pub fn new(seed: i64) -> Self {
        Self(Box::new(rand_mt::Mt::new_with_key(halves(seed))))
    }

    pub fn long(&mut self) -> u64 {
        u64::from(self.0.next_u32()) << 32 | u64::from(self.0.next_u32())
    }

    pub fn below(&mut self, limit: u32) -> u32 {
        loop {
            let bits = self.0.next_u32() >> 1;
            if limit.is_power_of_two() {
                return ((u64::from(limit) * u64::from(bits)) >> 31) as u32;
            }
            if bits - bits % limit + (limit - 1) <= i32::MAX as u32 {
                return bits % limit;
            }
        }
    }
}

/// The longs of `java.util.Random`.
pub fn java_longs(seed: i64) -> impl Iterator<Item = i64> {
    let mut next = java_bits(seed);
    std::iter::repeat_with(move || (next(32) << 32).wrapping_add(next(32)))
}

pub fn java_doubles(seed: i64) -> impl FnMut() -> f64 {
    let mut next = java_bits(seed);
    move || ((next(26) << 27) + next(27)) as f64 / (1_u64 << 53) as f64
}

fn java_bits(seed: i64) -> impl FnMut(u32) -> i64 {
    const FACTOR: i64 = 0x5_DEEC_E66D;
    let mut state = seed ^ FACTOR;
    move |bits| {
        state = state.wrapping_mul(FACTOR).wrapping_add(11) & ((1 << 48) - 1);
        i64::from((state >> (48 - bits)) as i32)
    }
}

const WELL_WORDS: usize = 624;

/// The generator behind Spark's Poisson sampling.
pub struct Well19937c {
    words: Vec<u32>,
    index: usize,
}

impl Well19937c {
    pub fn new(seed: i64) -> Self {
        let mut words = halves(seed).to_vec();
        for index in 2..WELL_WORDS {
            let earlier = i64::from(words[index - 2] as i32);
            words.push(
                1_812_433_253_i64.wrapping_mul(earlier ^ (earlier >> 30)).wrapping_add(index as i64)
                    as u32,
            );
        }
        Self { words, index: 0 }
    }

    fn word(&mut self) -> u32 {
        const TOP: u32 = 1 << 31;
        let at = [0, 70, 179, 449, WELL_WORDS - 1, WELL_WORDS - 2]
            .map(|step| (self.index + step) % WELL_WORDS);
        let [current, first, second, third, last, before_last] = at.map(|place| self.words[place]);
        let left = current ^ (current << 25) ^ first ^ (first >> 27);
        let right = (second >> 9) ^ third ^ (third >> 1);
        let both = left ^ right;
        let mut mixed = (last & TOP) ^ (before_last & !TOP);
        mixed ^= left ^ (left << 9) ^ right ^ (right << 21) ^ both ^ (both >> 21);
        (self.words[at[0]], self.words[at[4]], self.index) = (both, mixed, at[4]);
        self.words[at[5]] &= TOP;
        mixed ^= (mixed << 7) & 0xe46e_1700;
        mixed ^ ((mixed << 15) & 0x9b86_8000)
    }

    fn uniform(&mut self) -> f64 {
        (u64::from(self.word() >> 6) << 26 | u64::from(self.word() >> 6)) as f64
            / (1_u64 << 52) as f64
    }

    /// A large mean is drawn as a sum of small ones.
    pub fn poisson(&mut self, mean: f64) -> i32 {
        const LARGEST_PIECE: f64 = 40.0;
        let (mut count, mut rest) = (0, mean);
        while rest > 0.0 {
            let (floor, mut product) = ((-rest.min(LARGEST_PIECE)).exp(), self.uniform());
            while product >= floor {
                (count, product) = (count + 1, product * self.uniform());
            }
            rest -= LARGEST_PIECE;
        }
        count
    }
}
