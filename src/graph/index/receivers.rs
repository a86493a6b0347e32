//! What `x` is in `x.name`, as far as a declaration, an annotation or a constructor says.

use super::{File, Item, View};
use crate::base::paths::last_segment;
use crate::project::imports::Resolution;
use crate::syntax::survey::{How, Kind, Use};

pub(super) enum Receiver<'a> {
    Unknown,
    /// A module that is not part of the project.
    ExternalModule,
    /// A module that may be.
    Module,
    /// An object of one of the project's types of this name.
    Own(&'a str),
    /// An object of an imported type that the project does not define. That may be an interface which ours fit.
    Foreign,
}

impl<'a> View<'a> {
    /// The definitions of the `name` that stands before the dot of `access`.
    pub(super) fn variable_before<'f>(&self, file: &'f File, name: &str, access: &Use) -> Vec<Item<'f>> {
        let uses = file.uses_of(name);
        let nearest = uses[..uses.partition_point(|it| it.at < access.at)].last();
        let Some(&Use { how: How::Name(Some(binding)), .. }) = nearest else { return Vec::new() };
        file.items().skip(binding).filter(|item| item.binding == binding).collect()
    }

    pub(super) fn receiver<'f>(&'f self, file: &'f File, access: &Use) -> Receiver<'f> {
        let How::Member { of, .. } = &access.how else { return Receiver::Unknown };
        let definitions = self.variable_before(file, of, access);
        let Some(first) = definitions.first().map(|item| item.get()) else { return Receiver::Unknown };
        if let Some(import) = first.import.as_ref().filter(|import| import.name.is_none()) {
            let is_external = *self.resolve(file, &import.module) == Resolution::External;
            return if is_external { Receiver::ExternalModule } else { Receiver::Module };
        }
        // A variable that is given another value may get another type.
        let is_settled = definitions.iter().all(|item| item.declared_type == first.declared_type);
        let Some(declared) = first.declared_type.as_deref().filter(|_| is_settled) else { return Receiver::Unknown };
        let (head, name) = (declared.split(['.', ':']).next().unwrap_or(declared), last_segment(declared));
        let import = self.definitions_in(file, head).iter().find_map(|item| item.get().import.as_ref());
        let is_external = import.is_some_and(|import| *self.resolve(file, &import.module) == Resolution::External);
        // The project's type may have another name here.
        let name =
            import.and_then(|it| it.name.as_deref()).filter(|it| head == declared && *it != "default").unwrap_or(name);
        if !is_external && self.definitions(name).iter().any(|item| item.kind == Kind::Type) {
            Receiver::Own(name)
        } else if import.is_some() {
            Receiver::Foreign
        } else {
            Receiver::Unknown
        }
    }
}
