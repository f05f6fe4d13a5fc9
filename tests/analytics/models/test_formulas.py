import numpy as np
import pytest

from analytics import tl
from omop_adapter.errors import InputError

USES = {
    "ols": lambda adata, terms: tl.ols(adata, formula=f"time ~ {terms}"),
    "outcome": lambda adata, terms: tl.glm(adata, formula=f"{terms} ~ drug"),
    "cox": lambda adata, terms: tl.cox_ph(adata, "time", "died", formula=terms),
    "shape": lambda adata, terms: tl.weibull_aft(adata, "time", "died", formula="drug", ancillary=terms),
    "causal": lambda adata, terms: tl.iptw(adata, "drug", "time", covariates=terms),
}


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize(
    "terms",
    [
        "open('FILE', 'w')",
        "{open('FILE', 'w')}",
        "I(age + len(open('FILE', 'w').name))",
        "I(age.to_csv('FILE'))",
        "np.save('FILE', age)",
        "C(ward, levels=open('FILE', 'w'))",
        "C(ward, levels=[open('FILE', 'w') for x in age])",
        "I((lambda: open('FILE', 'w'))())",
        'C(ward, Treatment(f\'{open("FILE", "w")}\'))',
        'C(ward, Treatment(\'a\\x27)) + open("FILE", "w") + C(ward, Treatment(\\x27\'))',
        "`open('FILE', 'w')`",
        "Q(\"open('FILE', 'w')\")",
    ],
)
def test_a_formula_cannot_run_code(cohort, as_adata, tmp_path, use, terms):
    with pytest.raises(InputError):
        USES[use](as_adata(cohort), terms.replace("FILE", str(tmp_path / "made")))
    assert not list(tmp_path.iterdir())


def test_a_column_name_cannot_run_code(cohort, as_adata, tmp_path):
    name = f"age` + open('{tmp_path / 'made'}', 'w') + `age"
    with pytest.raises(InputError):
        tl.cox_ph(as_adata(cohort.assign(**{name: cohort["entry"]})), "time", "died", formula=[name, "ward"])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "terms",
    [
        "I(age * 9**9**9)",
        "I(age * np.abs(9)**9**9)",
        "I(age == 'a' * 10000000000)",
        "bs(age, df=1000000000)",
        "bs(age, 1000000000)",
        "(age + drug + ward + entry)**50",
        "*".join(f"x{at}" for at in range(40)),
        "I(" + "-" * 3000 + "age)",
        "(" * 3000 + "age",
        "age +",
        "age | drug",
        ".",
        "log(ward)",
        "log(age)",
    ],
    ids=lambda terms: terms[:30],
)
@pytest.mark.parametrize("use", ["ols", "cox"])
def test_costly_and_senseless_formulas_are_refused(cohort, as_adata, use, terms):
    with pytest.raises(InputError):
        USES[use](as_adata(cohort), terms)


@pytest.mark.parametrize("name", ["Creatinine [Mass/volume], max (mg/dL)", "class", "µg"])
def test_any_concept_name_can_be_quoted(cohort, as_adata, name):
    plain, odd = as_adata(cohort), as_adata(cohort.rename(columns={"age": name}))
    for terms in ("{} + ward", "I({}**2) + {}:drug"):
        quoted = terms.replace("{}", f"`{name}`")
        for fit in (
            lambda *given: USES["ols"](*given).fit().params,
            lambda *given: USES["cox"](*given).params_,
        ):
            np.testing.assert_allclose(fit(odd, quoted), fit(plain, terms.replace("{}", "age")))


@pytest.mark.parametrize("name", [") or print(1) #'", '") or print(1) #'])
def test_a_quote_in_a_name_cannot_end_a_string(cohort, as_adata, capsys, name):
    adata = as_adata(cohort.rename(columns={"age": name}))
    assert USES["cox"](adata, f"`{name}` + ward").params_[name] == pytest.approx(0.5, abs=0.2)
    with pytest.raises(InputError, match="Rename it"):
        USES["cox"](adata, f"center(`{name}`)")
    assert not capsys.readouterr().out


def test_a_formula_of_many_terms_is_read(as_adata, cohort):
    wide = cohort.join(type(cohort)(np.random.default_rng(0).normal(size=(400, 300))).add_prefix("x"))
    model = tl.ols(as_adata(wide), "time ~ " + " + ".join(f"x{at}" for at in range(300)))
    assert model.exog.shape == (400, 301)


def test_a_misspelt_column_gets_a_suggestion(cohort, as_adata):
    with pytest.raises(InputError, match="Did you mean 'drug'"):
        tl.ols(as_adata(cohort), formula="time ~ durg")
