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

/// As [`rotate`], for one group.
///
/// # Safety
/// As for [`Floats`](super::floats::Floats).
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(super) unsafe fn rotate_in_registers<F: super::floats::Floats>(values: &mut [f32; GROUP]) {
    /// For each distance in a register, minus one in the lanes that come later than their partner.
    const FLIPS: [[f32; GROUP]; 4] = {
        let (mut flips, mut index) = ([[1.0; GROUP]; 4], 0);
        while index < 4 * GROUP {
            flips[index / GROUP][index % GROUP] = if (index >> (index / GROUP)) & 1 == 1 { -1.0 } else { 1.0 };
            index += 1;
        }
        flips
    };
    let (mut group, signs): (F::Group, F::Group) = (bytemuck::cast(*values), bytemuck::cast(SIGNS));
    let registers = group.as_mut();
    // SAFETY: passed on from the caller.
    unsafe {
        for (register, &signs) in registers.iter_mut().zip(signs.as_ref()) {
            *register = register.mul(signs);
        }
        for (power, flips) in FLIPS.iter().enumerate().take(F::LANES.ilog2() as usize) {
            let flips = bytemuck::cast::<_, F::Group>(*flips).as_ref()[0];
            for register in registers.iter_mut() {
                *register = register.mul_add(flips, register.swapped(1 << power));
            }
        }
        for power in 0..registers.len().ilog2() {
            for low in 0..registers.len() {
                let high = low | 1 << power;
                if high != low {
                    (registers[low], registers[high]) =
                        (registers[low].add(registers[high]), registers[low].sub(registers[high]));
                }
            }
        }
    }
    *values = bytemuck::cast(group);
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
