//! Rewrites the widths of glyphs in the one form that pdf-extract reads correctly.
//! It misreads a range, `first last width`, which browsers write. The wrong widths then look like gaps inside words.

use pdf_extract::{Document, Object};

pub(super) fn spell_out_ranges(pdf: &mut Document) {
    let fonts = pdf.objects.iter().filter_map(|(&id, object)| {
        let font = object.as_dict().ok().filter(|font| font.has(b"CIDSystemInfo"))?;
        Some((id, as_lists(font.get_deref(b"W", pdf).ok()?.as_array().ok()?)))
    });
    for (id, widths) in Vec::from_iter(fonts) {
        pdf.get_dictionary_mut(id).expect("it was found as one").set("W", widths);
    }
}

/// With each range as `first [width width ...]`.
fn as_lists(mut widths: &[Object]) -> Vec<Object> {
    let mut lists = Vec::new();
    loop {
        match widths {
            [start @ Object::Integer(first @ 0..), Object::Integer(last @ ..=0xffff), width, rest @ ..] => {
                lists.extend([start.clone(), Object::Array((*first..=*last).map(|_| width.clone()).collect())]);
                widths = rest;
            }
            [start, list, rest @ ..] => {
                lists.extend([start.clone(), list.clone()]);
                widths = rest;
            }
            _ => return lists,
        }
    }
}
