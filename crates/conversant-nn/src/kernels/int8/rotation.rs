//! An orthogonal transform of each group of 64 values: fixed sign flips, then a Hadamard transform.

pub(super) const GROUP: usize = 64;

/// Without the flips, the positive mean that an activation function leaves would become one large value.
/// The eighths make the transform keep lengths.
const SIGNS: [f32; GROUP] = {
    let mut signs = [0.125; GROUP];
    let mut index = 0;
    while index < GROUP {
        // A bent function of the index: its transform is flat.
        if (index & (index >> 3) & 7).count_ones() % 2 == 1 {
            signs[index] = -0.125;
        }
        index += 1;
    }
    signs
};

/// Rotates `values`, whose length is a multiple of [`GROUP`], in place.
pub(super) fn rotate(values: &mut [f32]) {
    for group in values.as_chunks_mut::<GROUP>().0 {
        *group = std::array::from_fn(|index| group[index] * SIGNS[index]);
        hadamard(group);
    }
}

fn hadamard(group: &mut [f32; GROUP]) {
    // Every pass has the same shape, a form that compilers vectorise.
    for _ in 0..GROUP.ilog2() {
        let before = *group;
        for pair in 0..GROUP / 2 {
            group[pair] = before[2 * pair] + before[2 * pair + 1];
            group[pair + GROUP / 2] = before[2 * pair] - before[2 * pair + 1];
        }
    }
}

/// Rotates one group in eight registers.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma")]
#[inline]
pub(super) fn rotate_avx2(mut vectors: [std::arch::x86_64::__m256; 8]) -> [std::arch::x86_64::__m256; 8] {
    use std::arch::x86_64::*;

    let signs: [__m256; 8] = bytemuck::cast(SIGNS);
    for (vector, signs) in vectors.iter_mut().zip(signs) {
        let x = _mm256_mul_ps(*vector, signs);
        let x = _mm256_fmadd_ps(x, _mm256_setr_ps(1., -1., 1., -1., 1., -1., 1., -1.), _mm256_permute_ps::<0xB1>(x));
        let x = _mm256_fmadd_ps(x, _mm256_setr_ps(1., 1., -1., -1., 1., 1., -1., -1.), _mm256_permute_ps::<0x4E>(x));
        let swapped = _mm256_permute2f128_ps::<1>(x, x);
        *vector = _mm256_fmadd_ps(x, _mm256_setr_ps(1., 1., 1., 1., -1., -1., -1., -1.), swapped);
    }
    for _ in 0..3 {
        let before = vectors;
        for pair in 0..4 {
            vectors[pair] = _mm256_add_ps(before[2 * pair], before[2 * pair + 1]);
            vectors[pair + 4] = _mm256_sub_ps(before[2 * pair], before[2 * pair + 1]);
        }
    }
    vectors
}

/// The group that rotates into `group`.
#[cfg(test)]
pub(super) fn rotated_back(group: &[f32]) -> Vec<f32> {
    let mut group = group.try_into().unwrap();
    hadamard(&mut group);
    group.iter().zip(SIGNS).map(|(value, sign)| value * sign).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernels::testing::{relative_error, seeded};

    #[test]
    fn rotation_is_undone_by_its_transpose() {
        let mut values = seeded(1, GROUP);
        rotate(&mut values);
        assert!(relative_error(&rotated_back(&values), &seeded(1, GROUP)) < 1e-6);
    }

    #[test]
    fn a_constant_group_stays_flat() {
        let mut values = [3.0; GROUP];
        rotate(&mut values);
        assert_eq!(values.map(f32::abs), [3.0; GROUP]);
    }
}
