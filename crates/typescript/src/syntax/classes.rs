//! Functions and classes. `this` becomes a method's first parameter, and the fields are set by its constructor.

use std::sync::Arc;

use oxc_ast::ast::{
    self, ArrowFunctionBody, ClassElement, Decorator, Expression, FormalParameters, MethodDefinitionKind, TSType,
    TSTypeAnnotation, TSTypeName,
};
use seamcheck_eval::ir::{Annotation, Class, Expr, ExprKind, Function, Member, Parameter, ParameterKind, Stmt};
use seamcheck_front::make::{self, at};
use seamcheck_model::{Name, Span};

use super::patterns::Binds;
use super::{DEFAULT, Lowering};

const CONSTRUCTOR: &str = "__init__";

impl Lowering<'_> {
    pub(super) fn annotation(&mut self, written: Option<&TSTypeAnnotation>) -> Option<Annotation> {
        let mut own = &written?.type_annotation;
        if let TSType::TSUnionType(union) = own {
            let is_something = |one: &&TSType| !matches!(one, TSType::TSNullKeyword(_) | TSType::TSUndefinedKeyword(_));
            let [only] = Vec::from_iter(union.types.iter().filter(is_something))[..] else { return None };
            own = only;
        }
        Some(make::annotation(match own {
            TSType::TSNumberKeyword(_) | TSType::TSBigIntKeyword(_) => make::name("<number>", self.span(own)),
            TSType::TSStringKeyword(_) => make::name("<text>", self.span(own)),
            TSType::TSTypeReference(reference) => self.type_name(&reference.type_name)?,
            _ => return None,
        }))
    }

    pub(super) fn type_name(&mut self, name: &TSTypeName) -> Option<Expr> {
        match name {
            TSTypeName::IdentifierReference(own) => Some(self.b.variable(&own.name, self.span(name))),
            TSTypeName::QualifiedName(own) => {
                Some(make::attribute(self.type_name(&own.left)?, &own.right.name, self.span(&own.right)))
            }
            TSTypeName::ThisExpression(_) => None,
        }
    }

    /// Begins a function. What takes its parameters apart goes into `body`.
    fn parameters(&mut self, written: &FormalParameters, is_method: bool, body: &mut Vec<Stmt>) -> Vec<Parameter> {
        self.b.enter_function();
        let mut all = Vec::from_iter(is_method.then(|| make::parameter("self", self.span(written), None)));
        for own in &written.items {
            let (span, plain) = (self.span(&own.pattern), own.pattern.get_identifier_name());
            let name = match plain {
                Some(name) if name != "self" => self.b.declare(name.as_str()),
                _ => self.b.temporary(),
            };
            self.optional.retain(|other| *other != name);
            self.optional.extend(own.optional.then(|| name.clone()));
            if plain.is_none() {
                self.bind(&own.pattern, make::name(name.clone(), span), Binds::Function, body);
            }
            // A default is evaluated outside the function, where the other parameters are not seen.
            let default = own.initializer.as_ref().map_or(at(ExprKind::None, span), |default| self.expr(default));
            let annotation = self.annotation(own.type_annotation.as_deref());
            all.push(Parameter { default: Some(default), ..make::parameter(name, span, annotation) });
        }
        if let Some(rest) = &written.rest {
            let (name, span) = (self.b.temporary(), self.span(&rest.rest));
            self.bind(&rest.rest.argument, make::name(name.clone(), span), Binds::Function, body);
            all.push(Parameter { kind: ParameterKind::Rest, ..make::parameter(name, span, None) });
        }
        all
    }

    /// `fields` go at the start of its body.
    fn function(&mut self, name: &str, written: &ast::Function, is_method: bool, fields: Vec<Stmt>) -> Function {
        let (outer, mut body) = (std::mem::replace(&mut self.has_this, is_method), fields);
        let parameters = self.parameters(&written.params, is_method, &mut body);
        let span = self.span(&*written.params);
        for own in written.params.items.iter().filter(|own| own.accessibility.is_some() || own.readonly) {
            if let Some(name) = own.pattern.get_identifier_name() {
                let field = make::attribute(make::name("self", span), &name, self.span(own));
                body.insert(0, make::assign(field, make::name(name.as_str(), span)));
            }
        }
        match &written.body {
            Some(own) => self.statements(&own.statements, &mut body),
            None => body.push(Stmt::Expr(make::unknown(span))),
        }
        self.has_this = outer;
        self.b.function(name, written.id.as_ref().map_or(span, |id| self.span(id)), parameters, body)
    }

    /// `None` for a value that is no function.
    pub(super) fn function_value(&mut self, name: &str, value: &Expression, is_method: bool) -> Option<Function> {
        let arrow = match value.get_inner_expression() {
            Expression::FunctionExpression(own) => return Some(self.function(name, own, is_method, Vec::new())),
            Expression::ArrowFunctionExpression(arrow) => arrow,
            _ => return None,
        };
        let (outer, mut body) = (self.has_this, Vec::new());
        self.has_this |= is_method;
        let parameters = self.parameters(&arrow.params, is_method, &mut body);
        match &arrow.body {
            ArrowFunctionBody::FunctionBody(own) => self.statements(&own.statements, &mut body),
            own => match own.to_expression() {
                effect @ Expression::AssignmentExpression(_) => self.effect(effect, &mut body),
                result => body.push(Stmt::Return(Some(self.result(result)))),
            },
        }
        self.has_this = outer;
        Some(self.b.function(name, self.span(&*arrow.params), parameters, body))
    }

    /// Gives the name that it has.
    pub(super) fn define(&mut self, written: &ast::Function, out: &mut Vec<Stmt>) -> Name {
        let name = self.b.declare_in_function(written.id.as_ref().map_or(DEFAULT, |id| id.name.as_str()));
        // One without a body is an overload's signature.
        if written.body.is_some() {
            self.b.symbol(&name, self.span(written));
            out.push(Stmt::Function(Arc::new(self.function(&name, written, false, Vec::new()))));
        }
        name
    }

    fn decorators(&mut self, written: &[Decorator]) -> Vec<Expr> {
        written.iter().map(|own| self.expr(&own.expression)).collect()
    }

    pub(super) fn define_class(&mut self, written: &ast::Class, out: &mut Vec<Stmt>) -> Name {
        let name = self.b.declare_in_function(written.id.as_ref().map_or(DEFAULT, |id| id.name.as_str()));
        let span = written.id.as_ref().map_or(self.span(written), |id| self.span(id));
        self.b.symbol(&name, self.span(written));
        let bases = Vec::from_iter(written.heritage.as_ref().map(|base| self.expr(&base.expression)));
        let (mut body, mut fields, mut members, mut constructor) = (Vec::new(), Vec::new(), Vec::new(), None);
        for element in &written.body.body {
            if let ClassElement::StaticBlock(block) = element {
                self.b.enter_function();
                let (mut statements, span) = (Vec::new(), self.span(&**block));
                self.statements(&block.body, &mut statements);
                body.push(Stmt::Expr(self.at_once(statements, make::unknown(span), span)));
            }
            let Some(own) = element.property_key().and_then(|key| key.name()) else { continue };
            let whole = self.span(element);
            let (mut method, mark) = match element {
                ClassElement::MethodDefinition(method) if method.kind == MethodDefinitionKind::Constructor => {
                    constructor = Some(&method.value);
                    continue;
                }
                ClassElement::MethodDefinition(method) => {
                    let (own, mark) = match method.kind {
                        MethodDefinitionKind::Get => (own, Some("property")),
                        MethodDefinitionKind::Set => (format!("set {own}").into(), None),
                        _ => (own, None),
                    };
                    (self.function(&own, &method.value, true, Vec::new()), mark)
                }
                ClassElement::PropertyDefinition(field) => {
                    match field.value.as_ref().and_then(|value| self.function_value(&own, value, true)) {
                        Some(method) => (method, None),
                        None => {
                            let place = self.span(&field.key);
                            let value = self.field_value(field);
                            if field.r#static {
                                body.extend(value.map(|value| make::assign(make::name(&*own, place), value)));
                                continue;
                            }
                            let target = make::attribute(make::name("self", place), &own, place);
                            fields.extend(value.map(|value| make::assign(target, value)));
                            let annotation = self.annotation(field.type_annotation.as_deref());
                            let tags = self.decorators(&field.decorators);
                            members.push(Member { name: (*own).into(), span: place, annotation, tags });
                            continue;
                        }
                    }
                }
                _ => continue,
            };
            self.b.symbol(&format!("{name}.{}", method.name), whole);
            let mark = if element.r#static() { Some("classmethod") } else { mark };
            method.decorators.extend(mark.map(|mark| make::name(mark, whole)));
            body.push(Stmt::Function(Arc::new(method)));
        }
        let constructor = match constructor {
            Some(written) => Some(self.function(CONSTRUCTOR, written, true, fields)),
            None if !fields.is_empty() => Some(self.implied_constructor(fields, span)),
            None => None,
        };
        body.extend(constructor.map(|own| Stmt::Function(Arc::new(own))));
        let class = Class {
            decorators: self.decorators(&written.decorators),
            ..self.b.class(&name, span, bases, body, members)
        };
        out.push(Stmt::Class(Arc::new(class)));
        name
    }

    fn field_value(&mut self, field: &ast::PropertyDefinition) -> Option<Expr> {
        let outer = std::mem::replace(&mut self.has_this, !field.r#static);
        let value = field.value.as_ref().map(|value| self.expr(value));
        self.has_this = outer;
        value
    }

    /// It hands its arguments to the base's, and sets the fields.
    fn implied_constructor(&mut self, mut fields: Vec<Stmt>, class: Span) -> Function {
        let (rest, span) = (self.b.temporary(), Span { end: class.start, ..class });
        let base = make::attribute(make::intrinsic("<super>", Vec::new(), span), CONSTRUCTOR, span);
        fields.insert(0, Stmt::Expr(make::call(base, vec![make::star(make::name(rest.clone(), span))], span)));
        let rest = Parameter { kind: ParameterKind::Rest, ..make::parameter(rest, span, None) };
        self.b.enter_function();
        self.b.function(CONSTRUCTOR, span, vec![make::parameter("self", span, None), rest], fields)
    }
}
