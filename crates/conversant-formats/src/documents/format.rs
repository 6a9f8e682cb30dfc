//! What a file's name says about its format.

use std::path::Path;

use crate::input::plain_name;
use crate::json::is_json;

/// Extensions of files that are not worth opening.
const BINARY: &str = "\
    avif bmp gif heic ico jpeg jpg png psd svg tif tiff webp eps ps \
    aac avi flac m4a mkv mov mp3 mp4 ogg opus wav webm wmv eot otf ttf woff woff2 \
    7z apk bz2 deb dmg iso jar rar rpm tar tgz whl xz zip zst \
    a bin class dll dylib exe lib mo o obj pyc rlib rmeta so wasm \
    arrow db gguf h5 npy npz onnx parquet pickle pkl pt pth safetensors sqlite sqlite3 \
    doc epub key msg numbers odp ods odt pages ppt pptx rtf xls xlsb";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Prose,
    /// Logs, source code and settings: lines are kept, and `#` is no heading.
    Verbatim,
    Markdown,
    Html,
    Json,
    Delimited,
    Pdf,
    Docx,
    Xlsx,
}

impl Format {
    /// `None` for a known binary type. Man pages go by many names, so they are told by their contents instead.
    pub fn of(path: &Path) -> Option<Self> {
        let name = plain_name(path);
        Some(match name.rsplit_once('.').map_or("", |(_, extension)| extension) {
            "md" | "markdown" | "mdown" | "mkd" | "mdx" => Self::Markdown,
            "html" | "htm" | "xhtml" => Self::Html,
            "csv" | "tsv" => Self::Delimited,
            "pdf" => Self::Pdf,
            "docx" | "docm" => Self::Docx,
            "xlsx" | "xlsm" => Self::Xlsx,
            _ if is_json(&name) => Self::Json,
            _ if ["makefile", "dockerfile", "cmakelists.txt"].contains(&&*name) => Self::Verbatim,
            "" | "txt" | "text" | "rst" | "adoc" | "org" => Self::Prose,
            extension if listed(BINARY, extension) => return None,
            _ if name.starts_with("readme.") => Self::Prose,
            _ => Self::Verbatim,
        })
    }

    /// Whether a small file can make the parser hang or run out of memory.
    pub fn needs_isolation(self) -> bool {
        matches!(self, Self::Pdf | Self::Docx | Self::Xlsx)
    }
}

/// Whether `word` is in `list`, whose words are divided by spaces.
pub(super) fn listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// The file's name without its extension, and without `.gz`.
pub(super) fn stem(path: &Path) -> String {
    let gzipped = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"));
    let path = if gzipped { &path.with_extension("") } else { path };
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
