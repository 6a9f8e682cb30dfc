//! Reads every sheet of an xlsx file, with numbers and dates in their cells' own formats.

use std::io::Cursor;
use std::iter;

use calamine::{Data, DataRef, NumberFormat, Reader, SheetType, Xlsx, XlsxError};
use ssfmt::{DateSystem, FormatOptions};

use super::office::Package;
use crate::documents::DocumentError;
use crate::documents::cutter::Cutter;
use crate::documents::rows::{Row, sheet};
use crate::documents::text::Text;

pub(super) fn read(bytes: &[u8], cutter: &mut Cutter) -> Result<(), DocumentError> {
    cutter.set_title(&Package::open(bytes)?.title()?);
    read_sheets(bytes, cutter).map_err(DocumentError::damaged)
}

fn read_sheets(bytes: &[u8], cutter: &mut Cutter) -> Result<(), XlsxError> {
    let mut workbook = Xlsx::new(Cursor::new(bytes))?;
    let date_system = if workbook.has_1904_epoch() { DateSystem::Date1904 } else { DateSystem::Date1900 };
    let options = FormatOptions { date_system, ..FormatOptions::default() };
    let sheets = workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    for name in sheets.map(|sheet| sheet.name.clone()).collect::<Vec<_>>() {
        // Cell by cell, since a range would allocate the whole rectangle around one far-off value.
        let mut reader = workbook.worksheet_cells_reader(&name)?;
        let cells = iter::from_fn(|| {
            let cell = reader.next_cell_with_style_id().transpose()?;
            Some(cell.map(|(cell, style)| {
                let format = reader.styles().get(style).and_then(|style| style.number_format.as_ref());
                let (row, column) = cell.get_position();
                (row, column as usize, Text::new(&shown(cell.get_value(), format, &options), row + 1))
            }))
        });
        let mut cells = cells.fuse().filter(|cell| !cell.as_ref().is_ok_and(|(.., text)| text.is_empty())).peekable();
        if cells.peek().is_none() {
            continue;
        }
        cutter.heading(2, Text::new(&name, 1));
        let rows = iter::from_fn(|| {
            Some(cells.next()?.map(|(number, column, text)| {
                let mut row = Row::default();
                row.push(column, text);
                while let Some(Ok((_, column, text))) =
                    cells.next_if(|next| matches!(next, Ok((n, ..)) if *n == number))
                {
                    row.push(column, text);
                }
                row
            }))
        });
        sheet(rows, cutter)?;
    }
    Ok(())
}

fn shown(value: &DataRef, format: Option<&NumberFormat>, options: &FormatOptions) -> String {
    let number = match value {
        DataRef::Int(number) => *number as f64,
        DataRef::Float(number) => *number,
        DataRef::DateTime(date) => date.as_f64(),
        DataRef::Bool(truth) => return truth.to_string().to_uppercase(),
        other => return Data::from(other.clone()).to_string(),
    };
    let code = format.and_then(|format| match format.format_id {
        // These two follow the viewer's locale, so they are given in the one order that cannot be misread.
        Some(14) => Some("yyyy-mm-dd"),
        Some(22) => Some("yyyy-mm-dd hh:mm"),
        // "General" would round a long identifier to fit its column.
        _ => Some(&*format.format_code).filter(|code| !["general", "@", ""].contains(&&*code.to_lowercase())),
    });
    code.and_then(|code| ssfmt::format(number, code, options).ok()).unwrap_or_else(|| {
        // A spreadsheet keeps 15 digits, which hides the error in 0.1 + 0.2.
        format!("{number:.14e}").parse().unwrap_or(number).to_string()
    })
}
