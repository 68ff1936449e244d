//! Statements.

use oxc_ast::ast::{
    AssignmentOperator, Declaration, Expression, ForStatementInit, ForStatementLeft, Statement, SwitchStatement,
    TSNamespaceDeclarationBody, TSType, TryStatement, VariableDeclaration, VariableDeclarationKind,
};
use seamcheck_eval::ir::{Comparison, Expr, ExprKind, Stmt};
use seamcheck_front::NESTING_LIMIT;
use seamcheck_front::make::{self, at};
use seamcheck_model::{Access, with_stack};

use super::Lowering;
use super::patterns::Binds;

/// How many cases the end of one may fall through into.
const MOST_FALLS: usize = 4;

/// Imports and functions are there from the start of their block.
pub(super) fn hoisted<'t, 'a>(body: &'t [Statement<'a>]) -> impl Iterator<Item = &'t Statement<'a>> {
    let is_early = |statement: &&Statement| match statement {
        Statement::ImportDeclaration(_) | Statement::FunctionDeclaration(_) => true,
        Statement::ExportDeclaration(export) => matches!(export.declaration, Declaration::FunctionDeclaration(_)),
        _ => false,
    };
    body.iter().filter(is_early).chain(body.iter().filter(move |statement| !is_early(statement)))
}

fn jumps(body: &[Statement]) -> bool {
    match body.last() {
        Some(Statement::BlockStatement(block)) => jumps(&block.body),
        Some(Statement::BreakStatement(_) | Statement::ContinueStatement(_)) => true,
        last => matches!(last, Some(Statement::ReturnStatement(_) | Statement::ThrowStatement(_))),
    }
}

impl Lowering<'_> {
    /// In the scope that is current.
    pub(super) fn statements(&mut self, body: &[Statement], out: &mut Vec<Stmt>) {
        // A function may use a variable that is declared further down.
        for statement in body {
            if let Statement::VariableDeclaration(variables) = statement
                && variables.kind != VariableDeclarationKind::Var
            {
                for name in variables.declarations.iter().flat_map(|own| own.id.get_binding_identifiers()) {
                    self.b.declare(name.name.as_str());
                }
            }
        }
        for statement in hoisted(body) {
            self.statement(statement, out);
        }
    }

    fn block(&mut self, body: &[Statement]) -> Vec<Stmt> {
        let mut out = Vec::new();
        self.b.enter_block();
        self.statements(body, &mut out);
        self.b.leave_block();
        out
    }

    fn body(&mut self, body: &Statement) -> Vec<Stmt> {
        self.block(std::slice::from_ref(body))
    }

    pub(super) fn statement(&mut self, statement: &Statement, out: &mut Vec<Stmt>) {
        if self.b.depth > NESTING_LIMIT {
            let span = self.span(statement);
            return out.push(self.b.lose(span, span, "it is nested too deeply"));
        }
        self.b.depth += 1;
        with_stack(|| self.sound_statement(statement, out));
        self.b.depth -= 1;
    }

    fn sound_statement(&mut self, statement: &Statement, out: &mut Vec<Stmt>) {
        let span = self.span(statement);
        let lowered = match statement {
            Statement::BlockStatement(block) => return out.extend(self.block(&block.body)),
            Statement::ExpressionStatement(own) => return self.effect(&own.expression, out),
            Statement::LabeledStatement(own) if !matches!(own.body, Statement::BlockStatement(_)) => {
                return self.statement(&own.body, out);
            }
            Statement::LabeledStatement(own) => {
                let body = self.body(&own.body);
                return out.extend(self.b.switch(vec![(None, body)], span));
            }
            Statement::WithStatement(own) => return out.extend(self.body(&own.body)),
            Statement::BreakStatement(_) => Stmt::Break,
            Statement::ContinueStatement(_) => Stmt::Continue,
            Statement::ReturnStatement(own) => Stmt::Return(own.argument.as_ref().map(|value| self.result(value))),
            Statement::ThrowStatement(own) => Stmt::Raise(Some(self.expr(&own.argument))),
            Statement::IfStatement(own) => {
                let (test, then) = (self.test(&own.test), self.body(&own.consequent));
                let otherwise = own.alternate.as_ref().map(|body| self.body(body)).unwrap_or_default();
                self.b.branch(test, then, otherwise)
            }
            Statement::WhileStatement(own) => {
                let (test, body) = (self.test(&own.test), self.body(&own.body));
                self.b.repeat(None, test, body)
            }
            Statement::DoWhileStatement(own) => {
                let mut body = self.body(&own.body);
                body.push(Stmt::Expr(self.test(&own.test)));
                self.b.repeat(None, at(ExprKind::Bool(true), span), body)
            }
            Statement::ForStatement(own) => {
                self.b.enter_block();
                match &own.init {
                    Some(ForStatementInit::VariableDeclaration(variables)) => self.variables(variables, out),
                    init => init.iter().filter_map(|own| own.as_expression()).for_each(|own| self.effect(own, out)),
                }
                let test = own.test.as_ref().map_or(at(ExprKind::Bool(true), span), |test| self.test(test));
                let mut body = self.body(&own.body);
                own.update.iter().for_each(|update| self.effect(update, &mut body));
                self.b.leave_block();
                self.b.repeat(None, test, body)
            }
            Statement::ForOfStatement(own) => {
                let over = self.needed(&own.right);
                self.each(&own.left, over, &own.body)
            }
            Statement::ForInStatement(own) => {
                let over = make::intrinsic("<keys>", vec![self.expr(&own.right)], self.span(&own.right));
                self.each(&own.left, over, &own.body)
            }
            Statement::SwitchStatement(own) => return self.switch(own, out),
            Statement::TryStatement(own) => self.attempt(own),
            Statement::TSImportEqualsDeclaration(_) => return self.module_declaration(statement, out),
            _ if let Some(declaration) = statement.as_declaration() => return self.declaration(declaration, out),
            _ => return self.module_declaration(statement, out),
        };
        out.push(lowered);
    }

    pub(super) fn declaration(&mut self, declaration: &Declaration, out: &mut Vec<Stmt>) {
        match declaration {
            Declaration::VariableDeclaration(variables) => self.variables(variables, out),
            Declaration::FunctionDeclaration(function) => drop(self.define(function, out)),
            Declaration::ClassDeclaration(class) => drop(self.define_class(class, out)),
            Declaration::TSEnumDeclaration(own) => {
                let (span, mut members) = (self.span(&own.id), Vec::new());
                for member in &own.body.members {
                    let value = member.initializer.as_ref().map_or(at(ExprKind::Number, span), |own| self.expr(own));
                    members.push((Some(make::string(&member.id.static_name(), self.span(&member.id))), value));
                }
                let name = self.b.declare(own.id.name.as_str());
                out.push(make::assign(make::name(name, span), at(ExprKind::Dict(members), span)));
            }
            // Only an alias for a client matters, and a value may have the name of any other.
            Declaration::TSTypeAliasDeclaration(own) if self.b.is_at_top_level() => {
                let first = if let TSType::TSUnionType(union) = &own.type_annotation {
                    union.types.first()
                } else {
                    Some(&own.type_annotation)
                };
                let is_clients = self
                    .b
                    .text(self.span(&own.type_annotation))
                    .split('|')
                    .all(|one| one.trim().starts_with("Knex") || one.trim().starts_with("Pool"));
                if is_clients
                    && let Some(TSType::TSTypeReference(first)) = first
                    && let Some(class) = self.type_name(&first.type_name)
                {
                    out.push(make::assign(make::name(own.id.name.as_str(), class.span), class));
                }
            }
            // Its functions are entries, but no call is followed into it.
            Declaration::TSNamespaceDeclaration(own) => {
                if let TSNamespaceDeclarationBody::TSModuleBlock(block) = &own.body {
                    out.extend(self.block(&block.body));
                }
            }
            _ => {}
        }
    }

    fn variables(&mut self, variables: &VariableDeclaration, out: &mut Vec<Stmt>) {
        let binds = if variables.kind == VariableDeclarationKind::Var { Binds::Function } else { Binds::Block };
        for variable in &variables.declarations {
            let (span, annotation) = (self.span(&variable.id), self.annotation(variable.type_annotation.as_deref()));
            match (&variable.init, variable.id.get_identifier_name()) {
                (Some(value), _) if self.require(&variable.id, value, out) => {}
                (Some(value), Some(name)) => {
                    let name = self.declare(name.as_str(), binds);
                    self.bind_name(name, span, value, annotation, out);
                }
                (Some(value), None) => {
                    let value = self.needed(value);
                    self.bind(&variable.id, value, binds, out);
                }
                (None, name) => {
                    let targets = Vec::from_iter(name.map(|name| make::name(self.declare(name.as_str(), binds), span)));
                    let is_set_elsewhere = self.b.is_at_top_level() || binds == Binds::Function;
                    let value = if is_set_elsewhere { make::unknown(span) } else { at(ExprKind::None, span) };
                    out.push(Stmt::Assign { targets, value, annotation: annotation.map(Box::new) });
                }
            }
        }
    }

    /// An expression whose value is not used.
    pub(super) fn effect(&mut self, effect: &Expression, out: &mut Vec<Stmt>) {
        match effect {
            Expression::SequenceExpression(own) => own.expressions.iter().for_each(|own| self.effect(own, out)),
            Expression::AssignmentExpression(own) if self.b.is_at_top_level() && self.common_export(own, out) => {}
            Expression::AssignmentExpression(own) => {
                let is_plain = own.operator == AssignmentOperator::Assign;
                let value = if is_plain { self.expr(&own.right) } else { self.updated(own) };
                self.store(&own.left, value, out);
            }
            Expression::UpdateExpression(own) => {
                let target = self.simple_target(&own.argument);
                out.push(make::assign(target, at(ExprKind::Number, self.span(effect))));
            }
            Expression::CallExpression(own) if let Some(ending) = self.ending(own) => out.push(ending),
            _ => out.push(Stmt::Expr(self.result(effect))),
        }
    }

    fn each(&mut self, left: &ForStatementLeft, over: Expr, body: &Statement) -> Stmt {
        let (span, item, mut lowered) = (self.span(left), self.b.temporary(), Vec::new());
        self.b.enter_block();
        match left {
            ForStatementLeft::VariableDeclaration(variables) => {
                for variable in &variables.declarations {
                    self.bind(&variable.id, make::name(item.clone(), span), Binds::Block, &mut lowered);
                }
            }
            _ => self.store(left.to_assignment_target(), make::name(item.clone(), span), &mut lowered),
        }
        lowered.extend(self.body(body));
        self.b.leave_block();
        self.b.repeat(Some(make::name(item, span)), over, lowered)
    }

    fn switch(&mut self, switch: &SwitchStatement, out: &mut Vec<Stmt>) {
        let (span, subject) = (self.span(&switch.discriminant), self.b.temporary());
        out.push(make::assign(make::name(subject.clone(), span), self.read(&switch.discriminant, Access::Optional)));
        let (mut arms, mut labels, mut is_default) = (Vec::new(), Vec::new(), false);
        self.b.enter_block();
        for (index, case) in switch.cases.iter().enumerate() {
            labels.extend(case.test.as_ref().map(|label| self.expr(label)));
            is_default |= case.test.is_none();
            if case.consequent.is_empty() {
                continue;
            }
            let mut body = Vec::new();
            for next in switch.cases[index..].iter().filter(|next| !next.consequent.is_empty()).take(MOST_FALLS) {
                self.statements(&next.consequent, &mut body);
                if jumps(&next.consequent) {
                    break;
                }
            }
            let (own, labels) = (self.span(case), std::mem::take(&mut labels));
            let test = make::compare(make::name(subject.clone(), span), Comparison::In, make::list(labels, own), own);
            arms.push((if std::mem::take(&mut is_default) { None } else { Some(test) }, body));
        }
        self.b.leave_block();
        out.extend(self.b.switch(arms, span));
    }

    fn attempt(&mut self, attempt: &TryStatement) -> Stmt {
        let body =
            self.tried(attempt.handler.is_some(), self.span(&*attempt.block), |this| this.block(&attempt.block.body));
        let mut handlers = Vec::new();
        if let Some(handler) = &attempt.handler {
            let mut body = Vec::new();
            self.b.enter_block();
            if let Some(error) = &handler.param {
                self.bind(&error.pattern, make::unknown(self.span(error)), Binds::Block, &mut body);
            }
            self.statements(&handler.body.body, &mut body);
            self.b.leave_block();
            handlers.push(self.b.handler(attempt.block.body.len(), None, body));
        }
        let finally = attempt.finalizer.as_ref().map(|block| self.block(&block.body)).unwrap_or_default();
        Stmt::Try { body, handlers, otherwise: Vec::new(), finally }
    }
}
