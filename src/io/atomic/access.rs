//! Giving a new file the permissions of the one whose place it takes.

use std::{
    fs::{File, Metadata},
    io,
    path::Path,
};

#[cfg(unix)]
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};

/// The extended attribute that holds a file's access control list on Linux.
#[cfg(target_os = "linux")]
const ACL: &str = "system.posix_acl_access";

/// Who may use a file. Elsewhere than on Unix, a new file has what its folder gives it.
#[derive(Clone)]
pub(in crate::io) struct Access {
    /// It allows no more than the list does, so it serves where that cannot be kept.
    #[cfg(unix)]
    mode: u32,
    #[cfg(unix)]
    owner: u32,
    #[cfg(unix)]
    group: u32,
    #[cfg(unix)]
    acl: Option<Vec<u8>>,
}

#[cfg(unix)]
impl Access {
    pub fn of(path: &Path, file: &Metadata) -> Access {
        let (mut mode, acl) = (file.mode() & 0o777, acl_of(path));
        if let Some(acl) = &acl {
            // After a version of four bytes come entries of eight: a kind, the rights, and whose they are.
            let everyone = acl.iter().skip(6).step_by(8).fold(0o7, |shared, &rights| shared & u32::from(rights));
            mode = mode & 0o700 | everyone << 3 | everyone;
        }
        Access { mode, owner: file.uid(), group: file.gid(), acl }
    }

    /// What both allow.
    pub fn narrowed_by(self, other: Access) -> Access {
        let mode = if other.group == self.group { other.mode } else { other.mode_for_another_group() };
        let acl = self.acl.filter(|acl| other.group == self.group && other.acl.as_ref() == Some(acl));
        Access { mode: self.mode & mode, acl, ..self }
    }

    /// What was allowed to one group is not thereby allowed to another.
    fn mode_for_another_group(&self) -> u32 {
        let everyone = self.mode & (self.mode >> 3) & 0o007;
        self.mode & 0o700 | everyone << 3 | everyone
    }

    fn create_new(&self, path: &Path) -> io::Result<File> {
        // Whoever opens a file keeps it open whatever its mode becomes, so it starts as its owner's alone.
        let file = File::options().read(true).write(true).create_new(true).mode(self.mode & 0o700).open(path)?;
        // Only a member can give a file to a group, and only root to another user. Some file systems have no
        // permissions at all. None of that is a reason not to save.
        let _ = fchown(&file, None, Some(self.group));
        let has_its_group = file.metadata().is_ok_and(|created| created.gid() == self.group);
        let mode = if has_its_group { self.mode } else { self.mode_for_another_group() };
        if !replace_acl(&file, self.acl.as_deref().filter(|_| has_its_group)) {
            let _ = file.set_permissions(PermissionsExt::from_mode(mode));
        }
        let _ = fchown(&file, Some(self.owner), None);
        Ok(file)
    }
}

#[cfg(target_os = "linux")]
fn acl_of(path: &Path) -> Option<Vec<u8>> {
    xattr::get_deref(path, ACL).ok().flatten()
}

/// Takes away the list that a new file has from its folder. Tells whether it has `acl` now, and with it its mode.
#[cfg(target_os = "linux")]
fn replace_acl(file: &File, acl: Option<&[u8]>) -> bool {
    use xattr::FileExt;
    let _ = file.remove_xattr(ACL);
    acl.is_some_and(|acl| file.set_xattr(ACL, acl).is_ok())
}

#[cfg(all(unix, not(target_os = "linux")))]
fn acl_of(_: &Path) -> Option<Vec<u8>> {
    None
}

#[cfg(all(unix, not(target_os = "linux")))]
fn replace_acl(_: &File, _: Option<&[u8]>) -> bool {
    false
}

#[cfg(not(unix))]
impl Access {
    pub fn of(_: &Path, _: &Metadata) -> Access {
        Access {}
    }

    pub fn narrowed_by(self, _: Access) -> Access {
        self
    }

    fn create_new(&self, path: &Path) -> io::Result<File> {
        File::create_new(path)
    }
}

/// As [`File::create_new`]. At no moment may more users open the file than `access` allows.
pub(in crate::io) fn create_new(path: &Path, access: Option<&Access>) -> io::Result<File> {
    access.map_or_else(|| File::create_new(path), |access| access.create_new(path))
}

#[cfg(all(test, unix))]
mod tests {
    use super::Access;

    #[test]
    fn a_group_that_cannot_be_kept_passes_on_no_rights() {
        let access = |mode, group| Access { mode, owner: 0, group, acl: None };
        let modes = [0o640, 0o664, 0o604, 0o666].map(|mode| access(mode, 1).mode_for_another_group());
        assert_eq!(modes, [0o600, 0o644, 0o600, 0o666]);
        assert_eq!([1, 2].map(|group| access(0o660, 1).narrowed_by(access(0o640, group)).mode), [0o640, 0o600]);
    }
}
