//! Which files are chosen from a folder or an archive, and the limits on looking for them.

use conversant_formats::{Dataset, ExampleSet, FormatError, Split, limits};

use crate::support::{Files, assert_refused, folder, gzip, pairs, tar, zip};

const TRAIN: (&str, &[u8]) = ("data/train.tsv", b"from train\t0\ta\n");
const DEV: (&str, &[u8]) = ("data/dev.tsv", b"from dev\t0\tb\n");
const TEST: (&str, &[u8]) = ("data/test.tsv", b"from test\t0\tc\n");

fn read(files: Files, path: &str) -> Result<ExampleSet, FormatError> {
    Dataset::GoEmotions.read(&folder(files).path().join(path))
}

#[test]
fn every_kind_of_packing_gives_the_train_split() {
    let files = [TEST, DEV, ("__MACOSX/data/._train.tsv", b"\xff"), (".old/train.tsv", b"\xff"), TRAIN];
    for (name, bytes) in [
        ("a.zip", zip(&files)),
        ("a.tar", tar(&files)),
        ("a.TGZ", gzip(&tar(&files))),
        ("a.tar.gz", gzip(&tar(&[("./train.tsv.gz", &gzip(TRAIN.1))]))),
        ("a.zip", zip(&[("b/c.tgz", &gzip(&tar(&[("d.zip", &zip(&files))])))])),
        ("train.tsv.gz", gzip(TRAIN.1)),
    ] {
        for path in [name, ""] {
            let set = read(&[(name, &bytes)], path).unwrap();
            assert_eq!((pairs(&set), set.split), (vec![("from train", "admiration")], Some(Split::Train)), "{name}");
        }
    }
}

#[test]
fn train_is_preferred_to_validation_and_test_must_be_named() {
    let raw: (&str, &[u8]) = ("goemotions_1.csv", b"never read");
    let cases: [(Files, _, _); 3] = [
        (&[raw, DEV, TEST, TRAIN], "", "train"),
        (&[raw, DEV, TEST], "", "validation"),
        (&[TEST, TRAIN], TEST.0, "test"),
    ];
    for (files, path, want) in cases {
        assert_eq!(read(files, path).unwrap().split.unwrap().to_string(), want);
    }
    assert_refused(read(&[TEST], ""), "found only the test split");
    assert_refused(read(&[("a.zip", &zip(&[TEST]))], "a.zip"), "found only the test split");
}

#[test]
fn copies_of_a_split_are_read_once() {
    let set = read(&[TRAIN, ("data/train.tsv.gz", &gzip(TRAIN.1)), ("data.zip", &zip(&[TRAIN]))], "").unwrap();
    assert_eq!((set.files.len(), set.skipped), (1, 0));
}

#[test]
fn a_wrong_damaged_or_oversized_path_is_refused_with_its_cause() {
    let packed = gzip(&tar(&[TRAIN]));
    let nested = (0..limits::NESTING).fold(zip(&[TRAIN]), |inner, _| zip(&[("a.zip", &inner)]));
    let mut huge = tar::Header::new_gnu();
    huge.set_path("train.tsv").unwrap();
    huge.set_size(limits::UNPACKED_BYTES + 1);
    huge.set_cksum();
    let cases: [(_, &[u8], _); 6] = [
        ("a.zip", &zip(&[("notes.txt", b"")]), "holds no goemotions files; look for train.tsv"),
        ("a.zip", b"<html>Not found</html>", "download or pack it again"),
        ("a.tar", &[b'x'; 600], "download or pack it again"),
        ("a.tgz", &packed[..packed.len() - 4], "download or pack it again"),
        ("a.zip", &nested, "more than 4 archives deep"),
        ("a.tar", huge.as_bytes(), "more than the limit of 16384 MiB"),
    ];
    for (name, bytes, cause) in cases {
        assert_refused(read(&[(name, bytes)], name), cause);
    }
    assert_refused(read(&[], "absent"), "cannot read");
}

#[cfg(unix)]
#[test]
fn a_walk_ends_despite_looping_and_broken_links() {
    let folder = folder(&[TRAIN]);
    for (target, link) in [("..", "data/up"), ("self", "self"), ("absent", "broken.zip")] {
        std::os::unix::fs::symlink(target, folder.path().join(link)).unwrap();
    }
    assert_eq!(Dataset::GoEmotions.read(folder.path()).unwrap().files.len(), 1);
}

#[test]
fn a_tar_with_an_endless_name_is_refused() {
    let name = "a".repeat(2 * limits::TAR_HEADER_BYTES as usize);
    let folder = folder(&[("a.tar", &tar(&[(&name, b"")]))]);
    assert_refused(Dataset::GoEmotions.read(folder.path()), "a name in it is over 1 MiB long");
}
