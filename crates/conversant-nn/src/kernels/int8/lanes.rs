//! The few instructions in which x86 processors differ for the int8 product. All give the same bits.

use std::arch::asm;
use std::arch::x86_64::*;

use super::blocks::Block;

/// An instruction set that this processor has: only [`Instructions::supported`] makes one.
#[derive(Clone, Copy, Debug)]
pub(super) enum Instructions {
    Avx512Vnni,
    AvxVnni,
    Avx2,
}

impl Instructions {
    /// Fastest first.
    pub fn supported() -> impl Iterator<Item = Self> {
        let avx2 = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
        let avx512 = is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512vnni");
        [(Self::Avx512Vnni, avx512), (Self::AvxVnni, is_x86_feature_detected!("avxvnni")), (Self::Avx2, true)]
            .into_iter()
            .filter_map(move |(instructions, present)| (avx2 && present).then_some(instructions))
    }

    /// Output columns in one register.
    pub fn columns(self) -> usize {
        match self {
            Self::Avx512Vnni => size_of::<__m512>() / 4,
            Self::AvxVnni | Self::Avx2 => size_of::<__m256>() / 4,
        }
    }
}

/// Registers with 32 bits for each output column.
///
/// # Safety
/// Every method needs the processor to have the implementation's instructions.
pub(super) trait Lanes {
    type Register: bytemuck::Pod;

    /// The sums before the first product of `block`.
    unsafe fn start(block: &Block) -> Self::Register;
    /// Adds each column's four unsigned `weights` times the four signed bytes of `quad`.
    unsafe fn dot(sums: Pair<Self>, weights: Pair<Self>, quad: i32) -> Pair<Self>;
    /// `totals` plus the finished `sums` of `block` times its multiplier.
    unsafe fn gather(totals: Self::Register, sums: Self::Register, block: &Block) -> Self::Register;
}

/// The width of a panel.
pub(super) type Pair<L> = [<L as Lanes>::Register; 2];

pub(super) struct Avx2;

impl Lanes for Avx2 {
    type Register = __m256i;

    #[target_feature(enable = "avx2")]
    #[inline]
    unsafe fn start(block: &Block) -> __m256i {
        _mm256_set1_epi32(block.narrow_start)
    }

    #[target_feature(enable = "avx2")]
    #[inline]
    unsafe fn dot([mut left, mut right]: Pair<Self>, weights: Pair<Self>, quad: i32) -> Pair<Self> {
        // SAFETY: registers only. With intrinsics the compiler reorders the additions and spills the tile.
        unsafe {
            asm!(
                "vpmaddubsw {products}, {left_weights}, {quad}",
                "vpmaddubsw {quad}, {right_weights}, {quad}",
                "vpaddw {left}, {left}, {products}",
                "vpaddw {right}, {right}, {quad}",
                left = inout(ymm_reg) left,
                right = inout(ymm_reg) right,
                left_weights = in(ymm_reg) weights[0],
                right_weights = in(ymm_reg) weights[1],
                quad = inout(ymm_reg) _mm256_set1_epi32(quad) => _,
                products = out(ymm_reg) _,
                options(readonly, nostack, preserves_flags),
            );
        }
        [left, right]
    }

    #[target_feature(enable = "avx2")]
    #[inline]
    unsafe fn gather(totals: __m256i, sums: __m256i, block: &Block) -> __m256i {
        _mm256_add_epi32(totals, _mm256_madd_epi16(sums, _mm256_set1_epi32(bytemuck::cast(block.multiplier))))
    }
}

/// VNNI has one instruction for the whole of `dot`, at either register width.
macro_rules! vnni_lanes {
    ($name:ident, $features:literal, $register:ty, $splat:ident, $dot:ident, $multiply:ident, $add:ident) => {
        pub(super) struct $name;

        impl Lanes for $name {
            type Register = $register;

            #[target_feature(enable = $features)]
            #[inline]
            unsafe fn start(block: &Block) -> $register {
                $splat(block.wide_start)
            }

            #[target_feature(enable = $features)]
            #[inline]
            unsafe fn dot(sums: Pair<Self>, weights: Pair<Self>, quad: i32) -> Pair<Self> {
                [$dot(sums[0], weights[0], $splat(quad)), $dot(sums[1], weights[1], $splat(quad))]
            }

            #[target_feature(enable = $features)]
            #[inline]
            unsafe fn gather(totals: $register, sums: $register, block: &Block) -> $register {
                $add(totals, $multiply(sums, $splat(block.multiplier[0].into())))
            }
        }
    };
}

#[rustfmt::skip]
vnni_lanes!(AvxVnni, "avxvnni", __m256i,
    _mm256_set1_epi32, _mm256_dpbusd_avx_epi32, _mm256_mullo_epi32, _mm256_add_epi32);
#[rustfmt::skip]
vnni_lanes!(Avx512Vnni, "avx512f,avx512vnni", __m512i,
    _mm512_set1_epi32, _mm512_dpbusd_epi32, _mm512_mullo_epi32, _mm512_add_epi32);

/// The slow twin: AVX-512 VNNI's arithmetic and width in plain code, with no 16-bit sums and no wrapping.
#[cfg(test)]
pub(super) struct Plain;

#[cfg(test)]
impl Lanes for Plain {
    type Register = [i32; 16];

    unsafe fn start(block: &Block) -> [i32; 16] {
        [block.wide_start; 16]
    }

    unsafe fn dot(mut sums: Pair<Self>, weights: Pair<Self>, quad: i32) -> Pair<Self> {
        for (sum, weights) in sums.as_flattened_mut().iter_mut().zip(weights.as_flattened()) {
            let pairs = weights.to_le_bytes().into_iter().zip(quad.to_le_bytes());
            *sum += pairs.map(|(weight, input)| i32::from(weight) * i32::from(input as i8)).sum::<i32>();
        }
        sums
    }

    unsafe fn gather(totals: [i32; 16], sums: [i32; 16], block: &Block) -> [i32; 16] {
        std::array::from_fn(|column| totals[column].strict_add(sums[column].strict_mul(block.multiplier[0].into())))
    }
}
