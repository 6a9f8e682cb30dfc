//! Documents that come as bytes. Only their passages are kept, so they need no disk but the store's.

use conversant_formats::documents::{self, DocumentError};
use conversant_store::{ReadFile, StoredFile};

use super::{Documents, sync};
use crate::{Error, Result};

/// Every other path in a collection is absolute.
const FOLDER: &str = "uploads/";
const NAME_BYTES: usize = 200;

pub(super) fn is_upload(path: &str) -> bool {
    path.starts_with(FOLDER)
}

impl Documents {
    /// Keeps `bytes` as `uploads/NAME`, in place of any upload of that name. The name's extension gives the format,
    /// and folders in it are left out. A file that cannot be read changes nothing.
    pub fn upload(&self, name: &str, bytes: &[u8]) -> Result<StoredFile> {
        let name = name.rsplit(['/', '\\', ':']).next().unwrap_or_default().trim();
        let refused = |cause: &dyn ToString| Error::Upload { name: name.to_owned(), cause: cause.to_string() };
        if name.is_empty() || name.starts_with('.') || name.len() > NAME_BYTES || name.contains(char::is_control) {
            return Err(refused(&format!("give it a name of 1 to {NAME_BYTES} bytes that does not start with a dot")));
        }
        let read = || -> std::result::Result<_, DocumentError> {
            let folder = tempfile::tempdir()?;
            std::fs::write(folder.path().join(name), bytes)?;
            documents::read(&folder.path().join(name), self.resources.settings.child_reader.as_ref())
        };
        let document = read().map_err(|error| refused(&error))?;
        let (path, passages) = (format!("{FOLDER}{name}"), document.passages.len() as u32);
        let file = ReadFile { name: name.to_owned(), path: path.clone(), stamp: String::new(), document: Ok(document) };
        sync::keep(&self.resources, &self.writable()?, &[file], |_, _| {})?;
        Ok(StoredFile { path, passages, skipped: None, stamp: String::new() })
    }
}
