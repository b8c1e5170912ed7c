//! Requests and limits.

use foldhash::HashMap;

use super::faults::choice_remedy;
use super::{Faults, Pod, REJECTED, claims};
use crate::findings::{Level, Report, Rule, Text};
use crate::go::Quantity;
use crate::json::Json;
use crate::{names, text};

const STANDARD: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];
pub const HUGE_PAGES: &str = "hugepages-";
/// Up to here, searching the limits is faster than indexing them.
const FEW_LIMITS: usize = 8;

pub static NEGATIVE: Rule = Rule {
    id: "codeco-negative-quantity",
    level: Level::Deny,
    summary: "A quantity in a podspec is negative",
    why: REJECTED,
    remedy: "use a quantity of 0 or more",
};

pub static REQUEST_OVER_LIMIT: Rule = Rule {
    id: "codeco-request-over-limit",
    level: Level::Deny,
    summary: "A resource request exceeds its limit",
    why: REJECTED,
    remedy: "lower the request or raise the limit",
};

pub static RESOURCES: Rule = Rule {
    id: "codeco-resources",
    level: Level::Deny,
    summary: "A resource's name, a device, huge pages, the overhead or the Pod's own resources are invalid",
    why: REJECTED,
    remedy: "correct the requests and limits",
};

pub static UNIT: Rule = Rule {
    id: "codeco-quantity-unit",
    level: Level::Warn,
    summary: "A size is in thousandths of a byte, or a CPU amount in millions",
    why: "`memory: 128m` and `cpu: 250M` are valid, and the Pod never starts.",
    remedy: "use Mi for sizes and m for thousandths of a CPU",
};

/// What a resource's name says about its amounts.
#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    /// It may be overcommitted.
    Native,
    HugePages,
    /// A device, such as `nvidia.com/gpu`.
    Extended,
    Invalid,
}

impl Class {
    fn of(name: &str) -> Self {
        match name {
            _ if STANDARD.contains(&name) => Self::Native,
            _ if !names::is_qualified_name(name) => Self::Invalid,
            _ if name.starts_with(HUGE_PAGES) => Self::HugePages,
            _ if name.contains("kubernetes.io/") => Self::Native,
            // A quota names it with `requests.` in front.
            _ if name.contains('/')
                && !name.starts_with("requests.")
                && names::is_qualified_name(&format!("requests.{name}")) =>
            {
                Self::Extended
            }
            _ => Self::Invalid,
        }
    }
}

/// In thousandths, rounded up as the API server does. `None` unless it is a quantity of 0 or more.
pub fn amount(field: Json<'_>) -> Option<i128> {
    Quantity::with_parsed(field, |parsed| {
        parsed.ok().filter(|quantity| !quantity.is_negative()).map(|quantity| quantity.thousandths())
    })?
}

pub fn shown(field: Json<'_>) -> String {
    let canonical = Quantity::with_parsed(field, |parsed| parsed.ok().map(|quantity| quantity.to_string()));
    text::shortened(&canonical.flatten().unwrap_or_default(), 40).into()
}

pub fn check<'a>(resources: Json<'a>, pod: &Pod<'a>, report: &mut Report<'a>) {
    let faults = &mut Faults::new(report, &RESOURCES);
    let [requests, limits, used_claims] = resources.pick(["requests", "limits", "claims"]);
    check_amounts(requests, limits, |_| false, faults);
    check_huge_pages_have_company(resources, &[requests, limits], faults);
    claims::check_used(used_claims, pod, faults.report);
}

/// `gets_limit` says for which requests the API server fills in a limit that is left out.
pub fn check_amounts<'a>(
    requests: Json<'a>,
    limits: Json<'a>,
    gets_limit: impl Fn(&str) -> bool,
    faults: &mut Faults<'_, 'a>,
) {
    let mut limit_count = 0;
    for (name, limit) in limits.entries() {
        check_amount(name, limit, faults);
        limit_count += 1;
    }
    let indexed: Option<HashMap<_, _>> = (limit_count > FEW_LIMITS).then(|| limits.entries().collect());
    for (name, request) in requests.entries() {
        let class = check_amount(name, request, faults);
        let limit = match &indexed {
            Some(limits) => limits.get(name).copied(),
            None => limits.get(name).written(),
        };
        let needs_equal_limit = matches!(class, Class::HugePages | Class::Extended);
        match limit {
            Some(limit) if exceeds(request, limit) => {
                faults.under(&REQUEST_OVER_LIMIT).add(request, || format!("exceeds the limit of {}", shown(limit)))
            }
            Some(limit) if needs_equal_limit && exceeds(limit, request) => faults.add(request, || {
                Text::new("must equal the limit, for this resource", format!("write {}", shown(limit)))
            }),
            None if needs_equal_limit && !gets_limit(name) => {
                faults.deny(request, "has no limit, which this resource needs", "put the same amount under limits")
            }
            _ => {}
        }
    }
}

/// Go reads a null as 0.
pub fn exceeds(first: Json<'_>, second: Json<'_>) -> bool {
    if second.is_absent() {
        return amount(first) > Some(0);
    }
    let compared = Quantity::with_parsed(first, |first| {
        let first = first.ok().filter(|first| !first.is_negative())?;
        Quantity::with_parsed(second, |second| {
            second.ok().filter(|second| !second.is_negative()).map(|second| first.exceeds(&second))
        })?
    });
    compared == Some(Some(true))
}

pub fn check_amount<'a>(name: &str, field: Json<'a>, faults: &mut Faults<'_, 'a>) -> Class {
    let class = Class::of(name);
    check_sign(field, faults);
    match class {
        Class::Native if name == "cpu" => check_cpu_unit(field, faults),
        Class::Native if STANDARD.contains(&name) => check_size_unit(field, faults),
        Class::HugePages => check_whole_pages(name, field, faults),
        Class::Extended if amount(field).is_some_and(|amount| amount % 1_000 != 0 && amount < i64::MAX.into()) => {
            faults.deny(field, "is a fraction of a device", "use a whole number")
        }
        Class::Native | Class::Extended => {}
        Class::Invalid => faults.add(field, || {
            let choices = ["cpu", "memory", "ephemeral-storage", "hugepages-2Mi", "a device such as nvidia.com/gpu"];
            Text::new("is set for an unknown resource", choice_remedy(name, &choices, &RESOURCES))
        }),
    }
    class
}

pub fn check_sign<'a>(field: Json<'a>, faults: &mut Faults<'_, 'a>) {
    // Only what has a minus is worth parsing.
    let may_be_negative = field.as_str().is_none_or(|text| text.trim_start().starts_with('-'));
    if may_be_negative
        && Quantity::with_parsed(field, |parsed| parsed.is_ok_and(|quantity| quantity.is_negative())) == Some(true)
    {
        faults.under(&NEGATIVE).add(field, || "is negative");
    }
}

fn check_cpu_unit<'a>(field: Json<'a>, faults: &mut Faults<'_, 'a>) {
    let text = field.text();
    if text.ends_with(['M', 'G', 'i']) && amount(field) > Some(0) {
        let meant =
            text.strip_suffix('M').or(text.strip_suffix("Mi")).map(|number| text::did_you_mean(&format!("{number}m")));
        faults.under(&UNIT).add(field, || Text::new("is more CPUs than any node has", meant));
    }
}

pub fn check_size_unit<'a>(field: Json<'a>, faults: &mut Faults<'_, 'a>) {
    // A typed client writes 1.2Gi back as 1288490188800m, so only a tiny size is a slip.
    const KILOBYTE: i128 = 1_000 * 1_000;
    if let Some(number) =
        field.text().strip_suffix('m').filter(|_| amount(field).is_some_and(|size| (1..KILOBYTE).contains(&size)))
    {
        faults
            .under(&UNIT)
            .add(field, || Text::new("is in thousandths of a byte", text::did_you_mean(&format!("{number}Mi"))));
    }
}

fn check_whole_pages<'a>(name: &str, field: Json<'a>, faults: &mut Faults<'_, 'a>) {
    let size = &name[HUGE_PAGES.len()..];
    let page = Quantity::parse(size).ok().filter(|page| !page.is_negative()).map(|page| page.thousandths());
    match page.filter(|page| *page > 0 && page % 1_000 == 0) {
        None => {
            faults.deny(field, "is set for a page size that is no quantity", "name the resource as in hugepages-2Mi")
        }
        Some(page) => {
            let bytes = amount(field)
                .map(|amount| amount.unsigned_abs().div_ceil(1_000))
                .filter(|bytes| *bytes <= i64::MAX as u128);
            if bytes.is_some_and(|bytes| bytes % (page.unsigned_abs() / 1_000) != 0) {
                faults.add(field, || Text::new("is no whole number of pages", format!("use a multiple of {size}")));
            }
        }
    }
}

/// Huge pages need an amount of CPU or memory beside them.
pub fn check_huge_pages_have_company<'a>(holder: Json<'a>, lists: &[Json<'a>], faults: &mut Faults<'_, 'a>) {
    let has = |is_wanted: fn(&str) -> bool| lists.iter().any(|list| list.entries().any(|(name, _)| is_wanted(name)));
    if !has(|name| matches!(name, "cpu" | "memory")) && has(|name| name.starts_with(HUGE_PAGES)) {
        faults.deny(holder, "has huge pages and neither cpu nor memory", "add an amount of cpu or memory");
    }
}
