import promql_parser
import pytest
from hypothesis import given
from hypothesis import strategies as st

from exporter import promql

SELECTORS = st.sampled_from(
    [
        "up",
        "job:rate5m",
        "offset_total",
        "by_total {}",
        'a{b="}",}',
        "a{b='x\\'{'}",
        '{__name__=~"a|b"}',
        '{"http.requests", c=`"`}',
        'a{ # why }\n b="#"}',
    ]
)
SHAPES = [
    "sum by (job, le) ({})",
    "sum({}) WITHOUT (instance)",
    "(({}) + 1e3 * Inf)",
    "(({}) > bool 0x1f)",
    'label_replace({}, "a", "up{{x}}", "b", "(.*)")',
    "max_over_time(({})[1h:5m] offset 1d)",
    "topk(3, {}) # up\n",
]
QUERIES = st.recursive(
    SELECTORS | SELECTORS.map("rate({}[5m] @ end())".format),
    lambda inner: (
        st.builds(str.format, st.sampled_from(SHAPES), inner)
        | st.builds("({}) / on (a) group_left (b) ({})".format, inner, inner)
        | st.builds("({}) unless ignoring(a) ({})".format, inner, inner)
    ),
    max_leaves=5,
)


def parsed_selectors(query):
    found = []

    def visit(node):
        node = getattr(node, "vector_selector", node)
        if isinstance(node, promql_parser.VectorSelector):
            found.append((node.name, [(matcher.name, matcher.value) for matcher in node.matchers.matchers]))
        for child in [*getattr(node, "args", ()), *(getattr(node, name, None) for name in ("expr", "lhs", "rhs"))]:
            if child is not None:
                visit(child)

    visit(promql_parser.parse(query))
    return found


@given(QUERIES)
def test_a_real_parser_finds_the_matcher_on_every_selector_and_nothing_else_changed(query):
    expected = [(name, [*matchers, ("team", "x")]) for name, matchers in parsed_selectors(query)]
    assert parsed_selectors(promql.add_matchers(query, 'team="x"')) == expected


@pytest.mark.parametrize("query", ["up", '{__name__="up"}', '{"up", job="a"}', "vector(1)"])
def test_queries_with_fixed_names_are_sent_as_written(query):
    assert promql.without_own_output(query) == query


@pytest.mark.parametrize("text", ['a="b"} or up{c="d"', "namespace=shop", "shop", 'a="b" c="d"'])
def test_a_selector_option_holds_only_matchers(text):
    with pytest.raises(ValueError, match="not a list of label matchers"):
        promql.parse_matchers(text)
