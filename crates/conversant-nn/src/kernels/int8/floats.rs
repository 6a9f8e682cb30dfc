//! Registers of floats at both x86 widths, with the exchange of lanes that portable SIMD lacks.

use std::arch::x86_64::*;

use bytemuck::Pod;

/// # Safety
/// Every method needs the processor to have registers of this width, and FMA.
pub(super) trait Floats: Pod {
    const LANES: usize = size_of::<Self>() / 4;
    /// As many as hold one rotated group.
    type Group: Pod + AsRef<[Self]> + AsMut<[Self]>;

    unsafe fn splat(value: f32) -> Self;
    unsafe fn add(self, other: Self) -> Self;
    unsafe fn sub(self, other: Self) -> Self;
    unsafe fn mul(self, other: Self) -> Self;
    unsafe fn max(self, other: Self) -> Self;
    unsafe fn mul_add(self, factor: Self, addend: Self) -> Self;
    unsafe fn abs(self) -> Self;
    /// Lane `i` gets the value of lane `i ^ distance`, for a power of two below [`Self::LANES`].
    unsafe fn swapped(self, distance: usize) -> Self;
    /// The nearest signed bytes of `group` times `factor`, in order.
    unsafe fn to_bytes(group: &Self::Group, factor: f32) -> [__m256i; 2];
}

macro_rules! forward {
    ($features:literal, $($method:ident($($argument:ident),*) = $intrinsic:ident;)*) => {$(
        #[target_feature(enable = $features)]
        #[inline]
        unsafe fn $method(self, $($argument: Self),*) -> Self {
            $intrinsic(self, $($argument),*)
        }
    )*};
}

impl Floats for __m256 {
    type Group = [Self; 8];

    forward! { "avx2,fma",
        add(other) = _mm256_add_ps;
        sub(other) = _mm256_sub_ps;
        mul(other) = _mm256_mul_ps;
        max(other) = _mm256_max_ps;
        mul_add(factor, addend) = _mm256_fmadd_ps;
    }

    #[inline(always)]
    unsafe fn splat(value: f32) -> Self {
        bytemuck::cast([value; 8])
    }

    #[target_feature(enable = "avx2")]
    #[inline]
    unsafe fn abs(self) -> Self {
        _mm256_andnot_ps(_mm256_set1_ps(-0.0), self)
    }

    #[target_feature(enable = "avx2")]
    #[inline]
    unsafe fn swapped(self, distance: usize) -> Self {
        match distance {
            1 => _mm256_permute_ps::<0xB1>(self),
            2 => _mm256_permute_ps::<0x4E>(self),
            _ => _mm256_permute2f128_ps::<1>(self, self),
        }
    }

    #[target_feature(enable = "avx2")]
    #[inline]
    unsafe fn to_bytes(group: &[Self; 8], factor: f32) -> [__m256i; 2] {
        let whole = |at: usize| _mm256_cvtps_epi32(_mm256_mul_ps(group[at], _mm256_set1_ps(factor)));
        let words = |at: usize| _mm256_packs_epi32(whole(at), whole(at + 1));
        // Packing works within each 128 bits.
        let order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
        let bytes = |at: usize| _mm256_permutevar8x32_epi32(_mm256_packs_epi16(words(at), words(at + 2)), order);
        [bytes(0), bytes(4)]
    }
}

impl Floats for __m512 {
    type Group = [Self; 4];

    forward! { "avx512f",
        add(other) = _mm512_add_ps;
        sub(other) = _mm512_sub_ps;
        mul(other) = _mm512_mul_ps;
        max(other) = _mm512_max_ps;
        mul_add(factor, addend) = _mm512_fmadd_ps;
        abs() = _mm512_abs_ps;
    }

    #[inline(always)]
    unsafe fn splat(value: f32) -> Self {
        bytemuck::cast([value; 16])
    }

    #[target_feature(enable = "avx512f")]
    #[inline]
    unsafe fn swapped(self, distance: usize) -> Self {
        match distance {
            1 => _mm512_permute_ps::<0xB1>(self),
            2 => _mm512_permute_ps::<0x4E>(self),
            4 => _mm512_shuffle_f32x4::<0xB1>(self, self),
            _ => _mm512_shuffle_f32x4::<0x4E>(self, self),
        }
    }

    #[target_feature(enable = "avx512f,avx512bw")]
    #[inline]
    unsafe fn to_bytes(group: &[Self; 4], factor: f32) -> [__m256i; 2] {
        let whole = |at: usize| _mm512_cvtps_epi32(_mm512_mul_ps(group[at], _mm512_set1_ps(factor)));
        let words = |at: usize| _mm512_packs_epi32(whole(at), whole(at + 1));
        let order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
        bytemuck::cast(_mm512_permutexvar_epi32(order, _mm512_packs_epi16(words(0), words(2))))
    }
}
