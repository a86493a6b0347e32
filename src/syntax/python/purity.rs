//! What Python code surely does, and surely does not.

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{Expr, Number, Parameters, Stmt};

/// Calls that only make a value.
const CONSTRUCTORS: [&str; 16] = [
    "object",
    "dict",
    "list",
    "set",
    "frozenset",
    "tuple",
    "TypeVar",
    "ParamSpec",
    "NewType",
    "namedtuple",
    "getLogger",
    "compile",
    "Lock",
    "RLock",
    "OrderedDict",
    "Struct",
];

pub fn is_pure(expr: &Expr) -> bool {
    match expr {
        Expr::Name(_) => true,
        Expr::Tuple(it) => it.elts.iter().all(is_pure),
        Expr::List(it) => it.elts.iter().all(is_pure),
        Expr::Set(it) => it.elts.iter().all(is_pure),
        Expr::Dict(it) => it.items.iter().all(|item| item.key.as_ref().is_some_and(is_pure) && is_pure(&item.value)),
        Expr::Lambda(it) => it.parameters.as_deref().is_none_or(has_pure_defaults),
        Expr::Call(it) => {
            let callee = match &*it.func {
                Expr::Name(name) if name.id != "compile" => name.id.as_str(),
                Expr::Attribute(member)
                    if member.value.as_name_expr().is_some_and(|module| is_standard(&module.id)) =>
                {
                    &member.attr
                }
                _ => return false,
            };
            // A name could be an iterator, which the call would use up.
            let is_plain =
                |argument: &Expr| is_pure(argument) && argument.as_name_expr().is_none_or(|it| it.id == "__name__");
            CONSTRUCTORS.contains(&callee)
                && it.arguments.args.iter().all(is_plain)
                && it.arguments.keywords.iter().all(|keyword| is_pure(&keyword.value))
        }
        _ => is_constant(expr),
    }
}

fn is_standard(module: &str) -> bool {
    matches!(module, "re" | "typing" | "t" | "logging" | "threading" | "collections" | "struct")
}

/// Operators on anything but literals may run anybody's code.
fn is_constant(expr: &Expr) -> bool {
    match expr {
        Expr::UnaryOp(it) => is_constant(&it.operand),
        Expr::BinOp(it) => is_constant(&it.left) && is_constant(&it.right),
        _ => expr.is_literal_expr(),
    }
}

pub fn has_pure_defaults(parameters: &Parameters) -> bool {
    parameters
        .iter_non_variadic_params()
        .filter_map(|it| it.default.as_deref())
        .all(|it| is_pure(it) || it.is_attribute_expr())
}

/// Whether a statement of a class body only declares something.
pub fn only_declares(stmt: &Stmt) -> bool {
    match stmt {
        Stmt::FunctionDef(it) => has_pure_defaults(&it.parameters),
        Stmt::Assign(it) => it.targets.iter().all(Expr::is_name_expr) && is_pure(&it.value),
        Stmt::AnnAssign(it) => it.target.is_name_expr() && it.value.as_deref().is_none_or(is_pure),
        Stmt::Expr(it) => it.value.is_literal_expr(),
        _ => stmt.is_pass_stmt(),
    }
}

/// Whether a statement of a class body runs code only to make a member, as `name = Field()` does.
pub fn only_makes_members(stmt: &Stmt) -> bool {
    match stmt {
        Stmt::FunctionDef(_) | Stmt::ClassDef(_) => true,
        Stmt::Assign(it) => it.targets.iter().all(Expr::is_name_expr),
        Stmt::AnnAssign(it) => it.target.is_name_expr(),
        _ => only_declares(stmt),
    }
}

pub fn truth(test: &Expr) -> Option<bool> {
    match test {
        Expr::BooleanLiteral(it) => Some(it.value),
        Expr::NoneLiteral(_) => Some(false),
        Expr::NumberLiteral(it) => {
            if let Number::Int(value) = &it.value {
                Some(*value != 0)
            } else {
                None
            }
        }
        _ => None,
    }
}

/// Whether the statement after this one cannot run.
pub fn ends_flow(stmt: &Stmt) -> bool {
    match stmt {
        Stmt::Return(_) | Stmt::Raise(_) | Stmt::Break(_) | Stmt::Continue(_) => true,
        Stmt::If(it) => {
            let ends = |body: &[Stmt]| body.iter().any(ends_flow);
            let clauses = &it.elif_else_clauses;
            let rest_ends =
                || clauses.last().is_some_and(|last| last.test.is_none()) && clauses.iter().all(|it| ends(&it.body));
            (truth(&it.test) == Some(false) || ends(&it.body)) && (truth(&it.test) == Some(true) || rest_ends())
        }
        _ => false,
    }
}

/// Whether code matters even if it never runs: a `yield` makes a generator, and `global` decides a scope.
pub fn matters_unrun(body: &[Stmt]) -> bool {
    struct Finder(bool);
    impl<'a> Visitor<'a> for Finder {
        fn visit_stmt(&mut self, stmt: &'a Stmt) {
            self.0 |= matches!(stmt, Stmt::Global(_) | Stmt::Nonlocal(_));
            visitor::walk_stmt(self, stmt);
        }

        fn visit_expr(&mut self, expr: &'a Expr) {
            self.0 |= matches!(expr, Expr::Yield(_) | Expr::YieldFrom(_));
            visitor::walk_expr(self, expr);
        }
    }
    let mut finder = Finder(false);
    finder.visit_body(body);
    finder.0
}
