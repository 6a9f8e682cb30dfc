//! Opens the zip of XML parts that DOCX and xlsx files are.

use std::io::Cursor;

use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::Event;
use zip::ZipArchive;
use zip::result::ZipError;

use crate::documents::DocumentError;
use crate::input::{decode, read_at_most};
use crate::limits;

const TOO_LARGE: DocumentError = DocumentError::TooLarge { limit: limits::OFFICE_BYTES };

/// The start of the container that Office used until 2003, and still uses around an encrypted file.
const COMPOUND_FILE: &[u8] = b"\xd0\xcf\x11\xe0";

/// Names come without their namespace.
pub(super) enum Node<'a> {
    /// With the attribute that holds its value or its id, if any.
    Open(&'a str, &'a str),
    Close(&'a str),
    Text(&'a str),
}

pub(super) struct Package<'a>(ZipArchive<Cursor<&'a [u8]>>);

impl<'a> Package<'a> {
    /// Refuses a file that is encrypted or too large, without unpacking it.
    pub fn open(bytes: &'a [u8]) -> Result<Self, DocumentError> {
        if bytes.starts_with(COMPOUND_FILE) {
            return Err(DocumentError::EncryptedOrOld);
        }
        let mut zip = ZipArchive::new(Cursor::new(bytes)).map_err(DocumentError::damaged)?;
        let mut unpacked = 0u64;
        for index in 0..zip.len() {
            let part = zip.by_index_raw(index).map_err(DocumentError::damaged)?;
            if part.name().is_ok_and(|name| name.ends_with(".xml")) {
                unpacked = unpacked.saturating_add(part.size());
            }
        }
        if unpacked > limits::OFFICE_BYTES { Err(TOO_LARGE) } else { Ok(Self(zip)) }
    }

    /// Shows `visit` the nodes of the part called `name`, and tells whether there is one.
    pub fn visit(&mut self, name: &str, mut visit: impl FnMut(Node)) -> Result<bool, DocumentError> {
        let part = match self.0.by_name(name) {
            Err(ZipError::FileNotFound) => return Ok(false),
            part => part.map_err(DocumentError::damaged)?,
        };
        let xml = decode(name.as_ref(), &read_at_most(part, limits::OFFICE_BYTES)?.ok_or(TOO_LARGE)?);
        let xml = xml.map_err(DocumentError::damaged)?;
        let mut reader = quick_xml::Reader::from_str(&xml);
        reader.config_mut().expand_empty_elements = true;
        loop {
            match reader.read_event().map_err(DocumentError::damaged)? {
                Event::Start(element) => {
                    let mut attributes = element.attributes();
                    let mut attributes = attributes.with_checks(false).map_while(Result::ok);
                    let value = attributes.find(|found| matches!(found.key.local_name().as_ref(), "val" | "styleId"));
                    visit(Node::Open(element.local_name().as_ref(), value.as_ref().map_or("", |found| &found.value)));
                }
                Event::End(element) => visit(Node::Close(element.local_name().as_ref())),
                Event::Text(text) => visit(Node::Text(&text)),
                Event::CData(text) => visit(Node::Text(&text)),
                Event::GeneralRef(entity) => match entity.resolve_char_ref().map_err(DocumentError::damaged)? {
                    Some(c) => visit(Node::Text(c.encode_utf8(&mut [0; 4]))),
                    None => visit(Node::Text(resolve_xml_entity(&entity).unwrap_or_default())),
                },
                Event::Eof => return Ok(true),
                _ => {}
            }
        }
    }

    /// The title among the file's properties, or nothing.
    pub fn title(&mut self) -> Result<String, DocumentError> {
        let (mut title, mut inside) = (String::new(), false);
        self.visit("docProps/core.xml", |node| match node {
            Node::Open(name, _) => inside = name == "title",
            Node::Close(_) => inside = false,
            Node::Text(text) => title.extend(inside.then_some(text)),
        })?;
        Ok(title)
    }
}
