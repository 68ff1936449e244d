//! Imports and exports, in both of their systems. Whatever a module's top level binds can be imported from it.

use oxc_ast::ast::{
    self, AssignmentExpression, BindingPattern, ExportDefaultDeclarationKind, Expression, ImportDeclarationSpecifier,
    ObjectPropertyKind, Statement, TSModuleReference,
};
use seamcheck_eval::ir::Stmt;
use seamcheck_front::make;
use seamcheck_model::Span;

use super::{DEFAULT, INTERCEPTS, Lowering, RESPELLS_ROWS};

/// The module in `require("x")`.
pub(super) fn required<'a>(value: &'a Expression) -> Option<&'a str> {
    let Expression::CallExpression(call) = value.get_inner_expression() else { return None };
    match &call.arguments[..] {
        [ast::Argument::StringLiteral(module)] if call.callee.is_specific_id("require") => Some(module.value.as_str()),
        _ => None,
    }
}

impl Lowering<'_> {
    pub(super) fn top_level(&mut self, body: &[Statement]) -> Vec<(Span, Stmt)> {
        let mut top = Vec::new();
        for statement in super::stmt::hoisted(body) {
            let mut lowered = Vec::new();
            self.statement(statement, &mut lowered);
            top.extend(lowered.into_iter().map(|own| (self.span(statement), own)));
        }
        top
    }

    pub(super) fn module_declaration(&mut self, statement: &Statement, out: &mut Vec<Stmt>) {
        let span = self.span(statement);
        match statement {
            Statement::ImportDeclaration(import) => {
                for specifier in import.specifiers.iter().flatten() {
                    let member = match specifier {
                        ImportDeclarationSpecifier::ImportSpecifier(own) => Some(own.imported.name().as_str()),
                        ImportDeclarationSpecifier::ImportDefaultSpecifier(_) => Some(DEFAULT),
                        ImportDeclarationSpecifier::ImportNamespaceSpecifier(_) => None,
                    };
                    out.push(self.import(specifier.local().name.as_str(), &import.source.value, member));
                }
            }
            Statement::TSImportEqualsDeclaration(import) => {
                if let TSModuleReference::ExternalModuleReference(module) = &import.module_reference {
                    out.push(self.import(import.id.name.as_str(), &module.expression.value, None));
                }
            }
            Statement::ExportAllDeclaration(export) => out.push(match &export.exported {
                Some(name) => self.import(&name.name(), &export.source.value, None),
                None => self.b.import(None, &export.source.value, None),
            }),
            Statement::ExportFromDeclaration(export) => {
                for own in &export.specifiers {
                    out.push(self.import(&own.exported.name(), &export.source.value, Some(&own.local.name())));
                }
            }
            Statement::ExportNamedDeclaration(export) => {
                for own in export.specifiers.iter().filter(|own| own.local.name() != own.exported.name()) {
                    let value = self.b.variable(&own.local.name(), span);
                    out.push(make::assign(make::name(own.exported.name().as_str(), span), value));
                }
            }
            Statement::ExportDeclaration(export) => self.declaration(&export.declaration, out),
            Statement::ExportDefaultDeclaration(export) => {
                let name = match &export.declaration {
                    ExportDefaultDeclarationKind::FunctionDeclaration(function) => self.define(function, out),
                    ExportDefaultDeclarationKind::ClassDeclaration(class) => self.define_class(class, out),
                    other => {
                        return other.as_expression().into_iter().for_each(|value| self.export(DEFAULT, value, out));
                    }
                };
                if name != DEFAULT {
                    out.push(make::assign(make::name(DEFAULT, span), make::name(name, span)));
                }
            }
            Statement::TSExportAssignment(export) => self.export(DEFAULT, &export.expression, out),
            _ => {}
        }
    }

    fn import(&mut self, name: &str, module: &str, member: Option<&str>) -> Stmt {
        if module.starts_with("axios-") && module != "axios-retry" {
            self.b.attach(INTERCEPTS);
        } else if module.starts_with("slonik-interceptor") || module == "pg-camelcase" {
            self.b.attach(RESPELLS_ROWS);
        }
        let name = self.b.declare(name);
        self.b.import(Some(name), module.trim_start_matches("node:"), member)
    }

    fn export(&mut self, name: &str, value: &Expression, out: &mut Vec<Stmt>) {
        if !value.is_specific_id(name) {
            self.bind_name(name.into(), self.span(value), value, None, out);
        }
    }

    /// `const x = require("x")` and `const { a, b: c } = require("x")`.
    pub(super) fn require(&mut self, pattern: &BindingPattern, value: &Expression, out: &mut Vec<Stmt>) -> bool {
        let (module, member) = match value.get_inner_expression() {
            Expression::StaticMemberExpression(own) => (required(&own.object), Some(own.property.name.as_str())),
            _ => (required(value), None),
        };
        match (module, pattern) {
            (Some(module), BindingPattern::BindingIdentifier(name)) => {
                out.push(self.import(name.name.as_str(), module, member.or(Some(DEFAULT))));
            }
            (Some(module), BindingPattern::ObjectPattern(parts)) if member.is_none() && parts.rest.is_none() => {
                for part in &parts.properties {
                    if let (Some(member), Some(name)) = (part.key.static_name(), part.value.get_identifier_name()) {
                        out.push(self.import(name.as_str(), module, Some(&member)));
                    }
                }
            }
            _ => return false,
        }
        true
    }

    /// `exports.x = …` and `module.exports = …`, at the top level.
    pub(super) fn common_export(&mut self, assignment: &AssignmentExpression, out: &mut Vec<Stmt>) -> bool {
        let target = self.b.text(self.span(&assignment.left));
        let Some(name) = target.trim_start_matches("module.").strip_prefix("exports") else { return false };
        match (name.strip_prefix('.'), assignment.right.get_inner_expression()) {
            (Some(name), value) if !name.contains(['.', '[']) => self.export(name, value, out),
            (None, Expression::ObjectExpression(object)) if name.is_empty() => {
                for part in &object.properties {
                    match part {
                        ObjectPropertyKind::ObjectProperty(own) if let Some(name) = own.key.static_name() => {
                            self.export(&name, &own.value, out);
                        }
                        ObjectPropertyKind::ObjectProperty(own) => out.push(Stmt::Expr(self.expr(&own.value))),
                        ObjectPropertyKind::SpreadProperty(own) => out.push(Stmt::Expr(self.expr(&own.argument))),
                    }
                }
            }
            (None, value) if name.is_empty() => self.export(DEFAULT, value, out),
            _ => return false,
        }
        true
    }
}
