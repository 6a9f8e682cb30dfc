//! The few instructions in which x86 processors differ for the int8 product. All give the same integer sums.

use std::arch::asm;
use std::arch::x86_64::*;

use super::blocks::Block;
use super::floats::Floats;

/// An instruction set that this processor has: only [`Instructions::supported`] makes one.
#[derive(Clone, Copy, Debug)]
pub(super) enum Instructions {
    Avx512Vnni,
    AvxVnni,
    Avx2,
}

/// Work that is compiled once for each instruction set.
pub(super) trait Kernel {
    /// # Safety
    /// The processor has the instructions of `L`.
    unsafe fn run<L: Lanes>(self);
}

impl Instructions {
    /// Fastest first.
    pub fn supported() -> impl Iterator<Item = Self> {
        let avx2 = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
        let avx512 = is_x86_feature_detected!("avx512bw") && is_x86_feature_detected!("avx512vnni");
        [(Self::Avx512Vnni, avx512), (Self::AvxVnni, is_x86_feature_detected!("avxvnni")), (Self::Avx2, true)]
            .into_iter()
            .filter_map(move |(instructions, present)| (avx2 && present).then_some(instructions))
    }

    /// Output columns in two registers.
    pub fn panel_width(self) -> usize {
        match self {
            Self::Avx512Vnni => 2 * __m512::LANES,
            Self::AvxVnni | Self::Avx2 => 2 * __m256::LANES,
        }
    }

    pub fn run(self, kernel: impl Kernel) {
        macro_rules! compiled_for {
            ($lanes:ty, $features:literal) => {{
                #[target_feature(enable = $features)]
                fn compiled(kernel: impl Kernel) {
                    // SAFETY: the features are enabled here.
                    unsafe { kernel.run::<$lanes>() }
                }
                // SAFETY: `self` is supported.
                unsafe { compiled(kernel) }
            }};
        }
        match self {
            Self::Avx512Vnni => compiled_for!(Avx512Vnni, "avx512bw,avx512vnni"),
            Self::AvxVnni => compiled_for!(AvxVnni, "avxvnni,fma"),
            Self::Avx2 => compiled_for!(Avx2, "avx2,fma"),
        }
    }
}

/// Registers with 32 bits for each output column.
///
/// # Safety
/// Every method needs the processor to have the implementation's instructions.
pub(super) trait Lanes {
    type Register: bytemuck::Pod;
    type Floats: Floats;

    /// The sums before the first product of a `half` of `block`, given those of the half before.
    unsafe fn start(sums: Self::Register, block: &Block, half: usize) -> Self::Register;
    /// Adds each column's four unsigned `weights` times the four signed bytes of `quad`.
    unsafe fn dot(sums: Pair<Self>, weights: Pair<Self>, quad: i32) -> Pair<Self>;
    /// The `whole` sums of a block so far, once a half has ended with `sums`.
    unsafe fn widen(whole: Self::Register, sums: Self::Register) -> Self::Register;
    unsafe fn to_floats(whole: Self::Register) -> Self::Floats;
}

/// The width of a panel.
pub(super) type Pair<L> = [<L as Lanes>::Register; 2];

struct Avx2;

impl Lanes for Avx2 {
    type Register = __m256i;
    type Floats = __m256;

    #[target_feature(enable = "avx2")]
    #[inline]
    unsafe fn start(_: __m256i, block: &Block, half: usize) -> __m256i {
        _mm256_set1_epi32(block.narrow_starts[half])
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
    unsafe fn widen(whole: __m256i, sums: __m256i) -> __m256i {
        _mm256_add_epi32(whole, _mm256_madd_epi16(sums, _mm256_set1_epi16(1)))
    }

    #[target_feature(enable = "avx2")]
    #[inline]
    unsafe fn to_floats(whole: __m256i) -> __m256 {
        _mm256_cvtepi32_ps(whole)
    }
}

/// VNNI has one instruction for the whole of `dot`, at either register width, and its sums are wide from the start.
macro_rules! vnni_lanes {
    ($name:ident, $features:literal, $register:ty, $floats:ty, $splat:ident, $dot:ident, $to_floats:ident) => {
        struct $name;

        impl Lanes for $name {
            type Register = $register;
            type Floats = $floats;

            #[target_feature(enable = $features)]
            #[inline]
            unsafe fn start(sums: $register, block: &Block, half: usize) -> $register {
                if half == 0 { $splat(block.wide_start) } else { sums }
            }

            #[target_feature(enable = $features)]
            #[inline]
            unsafe fn dot(sums: Pair<Self>, weights: Pair<Self>, quad: i32) -> Pair<Self> {
                [$dot(sums[0], weights[0], $splat(quad)), $dot(sums[1], weights[1], $splat(quad))]
            }

            #[inline(always)]
            unsafe fn widen(_: $register, sums: $register) -> $register {
                sums
            }

            #[target_feature(enable = $features)]
            #[inline]
            unsafe fn to_floats(whole: $register) -> $floats {
                $to_floats(whole)
            }
        }
    };
}

vnni_lanes!(AvxVnni, "avxvnni", __m256i, __m256, _mm256_set1_epi32, _mm256_dpbusd_avx_epi32, _mm256_cvtepi32_ps);
vnni_lanes!(Avx512Vnni, "avx512vnni", __m512i, __m512, _mm512_set1_epi32, _mm512_dpbusd_epi32, _mm512_cvtepi32_ps);
