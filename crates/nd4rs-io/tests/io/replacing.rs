//! What saving does to the file that was there.

use std::fs;

use nd4rs_array::DType;
use nd4rs_io::{load, save, save_all, stage};

use crate::support::{Folder, assert_refused, counting};

#[test]
fn a_failure_part_way_leaves_the_old_file_and_nothing_else() {
    let folder = Folder::new();
    let path = folder.file("x.npz", "old");
    let result = save_all(&path, [("a", &counting(DType::F32)), ("b", &counting(DType::BF16))]);
    assert_refused(result, &["x.npz", "array `b`"]);
    assert_eq!(fs::read(&path).unwrap(), b"old");
    assert_eq!(folder.listing(), ["x.npz"]);
}

#[test]
fn a_staged_file_changes_nothing_until_it_is_committed() {
    let (folder, x) = (Folder::new(), counting(DType::F32));
    let path = folder.file("kept.npy", "old");
    let kept = stage(&path, &x).unwrap();
    drop(stage(folder.path("dropped.npy"), &x).unwrap());
    assert_eq!(fs::read(&path).unwrap(), b"old");

    kept.commit().unwrap();
    assert_eq!(load(&path).unwrap(), x);
    assert_eq!(folder.listing(), ["kept.npy"]);
}

#[test]
fn a_missing_folder_is_reported_under_the_files_own_name() {
    let path = Folder::new().path("missing/x.npy");
    let message = save(&path, &counting(DType::F32)).unwrap_err().to_string();
    assert!(message.starts_with(&format!("cannot write {}: ", path.display())), "{message}");
    assert!(message.ends_with("missing` does not exist"), "{message}");
}

#[cfg(unix)]
mod unix {
    use std::os::unix::fs::{PermissionsExt, symlink};
    use std::path::Path;

    use super::*;

    fn mode(path: &Path) -> u32 {
        fs::metadata(path).unwrap().permissions().mode() & 0o777
    }

    #[test]
    fn a_new_file_has_ordinary_permissions_and_an_old_one_keeps_its_own() {
        let (folder, x) = (Folder::new(), counting(DType::F32));
        let path = folder.path("x.npy");
        save(&path, &x).unwrap();
        assert_eq!(mode(&path), mode(&folder.file("ordinary", "")));

        fs::set_permissions(&path, fs::Permissions::from_mode(0o606)).unwrap();
        save(&path, &x).unwrap();
        assert_eq!(mode(&path), 0o606);
    }

    #[test]
    fn a_read_only_file_is_replaced_only_by_one_who_could_write_it() {
        let folder = Folder::new();
        let path = folder.file("x.npy", "old");
        fs::set_permissions(&path, fs::Permissions::from_mode(0o444)).unwrap();
        let is_superuser = fs::File::options().write(true).open(&path).is_ok();
        assert_eq!(save(&path, &counting(DType::F32)).is_ok(), is_superuser);
    }

    #[test]
    fn saving_writes_through_links_whether_or_not_their_file_exists() {
        let folder = Folder::new();
        symlink("blob", folder.path("inner")).unwrap();
        symlink("inner", folder.path("x.npy")).unwrap();
        for array in [DType::F32, DType::I8].map(counting) {
            save(folder.path("x.npy"), &array).unwrap();
            assert_eq!(load(folder.path("x.npy")).unwrap(), array);
            assert!(folder.path("x.npy").is_symlink() && folder.path("inner").is_symlink());
        }
        assert_eq!(folder.listing(), ["blob", "inner", "x.npy"]);
    }

    #[test]
    fn a_loop_of_links_is_refused() {
        let folder = Folder::new();
        symlink("x.npy", folder.path("x.npy")).unwrap();
        assert_refused(save(folder.path("x.npy"), &counting(DType::F32)), &["x.npy", "links"]);
    }
}
