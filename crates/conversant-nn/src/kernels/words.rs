//! The ways in which attention multiplies the words of a page by its queries and weights.

use rten_simd::Isa;
use rten_simd::ops::{BitOps, IntOps, NumOps};

use super::pages::{Line, PAGE};

/// Two registers of sums for each row of a tile.
pub(super) type Sums<I, const ROWS: usize> = [[<I as Isa>::F32; 2]; ROWS];

pub(super) trait Words<I: Isa>: Copy {
    /// Floats of a prepared row that go with one line.
    const FACTORS: usize;
    /// Numbers in a word.
    const DEPTH: usize;

    /// Turns a row, of a whole number of pages, into what [`Self::add_line`] reads.
    #[inline(always)]
    fn prepare(self, _row: &mut [f32]) {}

    /// Adds each row's `factors`, counted from its first for this line, times two registers of `words`.
    fn add_line<const ROWS: usize>(
        self,
        isa: I,
        sums: &mut Sums<I, ROWS>,
        words: [I::F32; 2],
        factors: impl Fn(usize, usize) -> f32,
    );

    /// Adds the products of prepared `rows`, each `stride` after the last, with two registers of each of the `lines`,
    /// from `column` on. Meanwhile it asks for the lines that are read `next`, since pages lie anywhere in memory.
    #[inline(always)]
    fn add_lines<const ROWS: usize>(
        self,
        isa: I,
        sums: &mut Sums<I, ROWS>,
        (rows, stride): (&[f32], usize),
        (lines, column): (&[Line], usize),
        next: *const Line,
    ) {
        let ops = isa.f32();
        assert!(column + 2 * ops.len() <= PAGE && (ROWS - 1) * stride + lines.len() * Self::FACTORS <= rows.len());
        for (index, Line(line)) in lines.iter().enumerate() {
            for offset in (0..2 * ops.len()).step_by(PAGE / 2) {
                ops.prefetch(next.wrapping_add(index).cast::<f32>().wrapping_add(column + offset));
            }
            self.add_line(
                isa,
                sums,
                [ops.load(&line[column..]), ops.load(&line[column + ops.len()..])],
                // SAFETY: the length was checked above.
                #[inline(always)]
                |row, factor| unsafe { *rows.get_unchecked(row * stride + index * Self::FACTORS + factor) },
            );
        }
    }
}

/// One f32 in each word.
#[derive(Clone, Copy)]
pub(super) struct Singles;

impl<I: Isa> Words<I> for Singles {
    const FACTORS: usize = 1;
    const DEPTH: usize = 1;

    #[inline(always)]
    fn add_line<const ROWS: usize>(
        self,
        isa: I,
        sums: &mut Sums<I, ROWS>,
        [low, high]: [I::F32; 2],
        factors: impl Fn(usize, usize) -> f32,
    ) {
        let ops = isa.f32();
        for (row, sums) in sums.iter_mut().enumerate() {
            let factor = ops.splat(factors(row, 0));
            *sums = [ops.mul_add(factor, low, sums[0]), ops.mul_add(factor, high, sums[1])];
        }
    }
}

/// Two bfloat16 in each word, which are widened to f32.
#[derive(Clone, Copy)]
pub(super) struct Pairs;

impl<I: Isa> Words<I> for Pairs {
    const FACTORS: usize = 2;
    const DEPTH: usize = 2;

    #[inline(always)]
    fn add_line<const ROWS: usize>(
        self,
        isa: I,
        sums: &mut Sums<I, ROWS>,
        words: [I::F32; 2],
        factors: impl Fn(usize, usize) -> f32,
    ) {
        use rten_simd::Simd;
        let (ops, ints, mut halves) = (isa.f32(), isa.i32(), [words; 2]);
        for (side, words) in words.into_iter().enumerate() {
            halves[0][side] = ops.from_bits(ints.shift_left::<16>(ints.from_bits(words.to_bits())).to_bits());
            halves[1][side] = ops.and(words, ops.splat(f32::from_bits(0xFFFF_0000)));
        }
        Singles.add_line(isa, sums, halves[0], &factors);
        Singles.add_line(isa, sums, halves[1], |row, _| factors(row, 1));
    }
}

#[cfg(target_arch = "x86_64")]
pub(super) mod native {
    use std::arch::x86_64::{__m512, __m512bh, _mm512_dpbf16_ps};
    use std::mem::transmute;

    use rten_simd::isa::Avx512Isa;

    use super::*;
    use crate::kernels::pages::paired;

    type Register = <Avx512Isa as Isa>::F32;

    /// Two bfloat16 in each word, which one instruction multiplies at twice the rate of f32.
    #[derive(Clone, Copy)]
    pub struct NativePairs(pub Avx512Isa);

    impl NativePairs {
        /// Only AMD has SSE4a. Intel's processors have the instruction too, but not at that rate.
        pub fn supported() -> Option<Self> {
            Avx512Isa::new()
                .filter(|_| is_x86_feature_detected!("avx512bf16") && is_x86_feature_detected!("sse4a"))
                .map(Self)
        }
    }

    impl Words<Avx512Isa> for NativePairs {
        const FACTORS: usize = 1;
        const DEPTH: usize = 2;

        #[inline(always)]
        fn prepare(self, row: &mut [f32]) {
            for page in 0..row.len() / PAGE {
                let pairs = paired(row.as_chunks().0[page]);
                row.as_chunks_mut().0[page] = pairs;
            }
        }

        #[inline(always)]
        fn add_line<const ROWS: usize>(
            self,
            isa: Avx512Isa,
            sums: &mut Sums<Avx512Isa, ROWS>,
            words: [Register; 2],
            factors: impl Fn(usize, usize) -> f32,
        ) {
            for (row, sums) in sums.iter_mut().enumerate() {
                // SAFETY: `self` shows that the processor has the instruction, and all three types are 64 plain bytes.
                unsafe {
                    let factor = transmute::<Register, __m512bh>(isa.f32().splat(factors(row, 0)));
                    for (sum, words) in sums.iter_mut().zip(words) {
                        let (before, words) =
                            (transmute::<Register, __m512>(*sum), transmute::<Register, __m512bh>(words));
                        *sum = transmute::<__m512, Register>(_mm512_dpbf16_ps(before, factor, words));
                    }
                }
            }
        }
    }
}
