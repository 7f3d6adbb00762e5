//! Reading and checking the item.

use syn::{Data, DeriveInput, Fields, Ident, LitStr, Member, Type, TypeParamBound, WherePredicate, ext::IdentExt};

pub struct Model<'a> {
    pub input: &'a DeriveInput,
    /// A struct has one, with no name.
    pub variants: Vec<Variant<'a>>,
    /// The type parameter that is bounded by `Device`.
    pub device: Option<&'a Ident>,
}

pub struct Variant<'a> {
    pub name: Option<&'a Ident>,
    pub fields: Vec<Field<'a>>,
}

pub struct Field<'a> {
    pub member: Member,
    pub ty: &'a Type,
    /// `None` if the field is skipped.
    pub name: Option<String>,
}

impl<'a> Model<'a> {
    pub fn parse(input: &'a DeriveInput) -> syn::Result<Self> {
        if let Some(attribute) = input.attrs.iter().find(|attribute| attribute.path().is_ident("module")) {
            return Err(syn::Error::new_spanned(attribute, "`#[module(..)]` goes on a field"));
        }
        let variants = match &input.data {
            Data::Struct(data) => vec![Variant { name: None, fields: fields(&data.fields)? }],
            Data::Enum(data) => {
                let variant = |variant: &'a syn::Variant| {
                    Ok(Variant { name: Some(&variant.ident), fields: fields(&variant.fields)? })
                };
                data.variants.iter().map(variant).collect::<syn::Result<_>>()?
            }
            Data::Union(data) => return Err(syn::Error::new(data.union_token.span, "a module is a struct or an enum")),
        };
        let mut devices =
            input.generics.type_params().map(|param| &param.ident).filter(|name| is_bounded_by(input, name, "Device"));
        // A module that spans two devices has no one place to move to.
        let device = devices.next().filter(|_| devices.next().is_none());
        Ok(Model { input, variants, device })
    }
}

fn is_bounded_by(input: &DeriveInput, parameter: &Ident, bound: &str) -> bool {
    let inline = input.generics.type_params().filter(|param| param.ident == *parameter).flat_map(|param| &param.bounds);
    let predicates = input.generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let listed = predicates.filter_map(|predicate| match predicate {
        WherePredicate::Type(predicate) if matches!(&predicate.bounded_ty, Type::Path(ty) if ty.path.is_ident(parameter)) => {
            Some(&predicate.bounds)
        }
        _ => None,
    });
    inline.chain(listed.flatten()).any(|found| {
        matches!(found, TypeParamBound::Trait(found) if found.path.segments.last().is_some_and(|last| last.ident == bound))
    })
}

fn fields(fields: &Fields) -> syn::Result<Vec<Field<'_>>> {
    let mut parsed: Vec<Field> = Vec::new();
    for (field, member) in fields.iter().zip(fields.members()) {
        let mut name = Some(match &member {
            Member::Named(name) => name.unraw().to_string(),
            // A wrapper adds no level to the names of what it wraps.
            Member::Unnamed(_) if fields.len() == 1 => String::new(),
            Member::Unnamed(position) => position.index.to_string(),
        });
        for attribute in field.attrs.iter().filter(|attribute| attribute.path().is_ident("module")) {
            attribute.parse_nested_meta(|setting| {
                if setting.path.is_ident("skip") {
                    name = None;
                } else if setting.path.is_ident("name") {
                    name = name.take().and(Some(setting.value()?.parse::<LitStr>()?.value()));
                } else {
                    return Err(setting.error("expected `name = \"..\"` or `skip`"));
                }
                Ok(())
            })?;
        }
        if let Some(taken) =
            name.as_ref().filter(|own| !own.is_empty() && parsed.iter().any(|other| other.name == name))
        {
            return Err(syn::Error::new_spanned(field, format!("two fields are both named `{taken}`")));
        }
        parsed.push(Field { member, ty: &field.ty, name });
    }
    Ok(parsed)
}
