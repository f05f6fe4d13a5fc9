"""How well mentions and their context are found in public, labelled text.

python -m benchmarks.notes_accuracy [--data FOLDER] [--no-peer]
"""

import argparse
import csv
import json
import re
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.harness import measure, peer_python, show
from omop_adapter.notes.annotation import annotate
from omop_adapter.notes.rules import FLAGS
from omop_adapter.notes.term_files import read_terms
from omop_adapter.terms.lexicon import builtin_findings

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
HALVES = ["development", "held out"]
CONTEXT_FLAGS = ["negated", "historical"]

# A sentence that lists the risks of a procedure, and so reports nothing that happened.
CONSENT = re.compile(
    r"(?s)\b(risks|complications)\b.*\b(includ\w+|limited to|such as)\b|\brisks\s+of\b", re.IGNORECASE
)
SENTENCE = re.compile(r"[^.]+")
TALK = re.compile(r"consent|explain|discuss|underst|inform|advis|aware|review|counsel|benefit", re.IGNORECASE)

MEDSPACY = """
import json, sys, medspacy
from loguru import logger
logger.remove()
nlp = medspacy.load(medspacy_enable=["medspacy_pyrush"])
context = medspacy.context.ConText(nlp)
answers = []
for sentence, start, end in json.load(open(sys.argv[1])):
    doc = nlp(sentence)
    doc.ents = [doc.char_span(start, end, label="TERM", alignment_mode="expand")]
    (term,) = context(doc).ents
    answers.append({"negated": term._.is_negated, "historical": term._.is_historical})
print(json.dumps(answers))
"""


def read_negex(data: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The negation and the context rows. Every second report, in order of number, is held out."""
    negation, context = (
        pd.read_csv(data / "text-negex" / name, sep="\t", quoting=csv.QUOTE_NONE, keep_default_na=False)
        for name in ("negation.tsv", "context.tsv")
    )
    negation["held_out"] = negation["report"].isin(sorted(set(negation["report"]))[1::2])
    # The context rows name no report, so a row is held out unless its sentence is in a development report.
    development = set(negation.loc[~negation["held_out"], "sentence"].map(_letters))
    context["held_out"] = ~context["sentence"].map(_letters).isin(development)
    negation["truth"] = negation["negation"] == "Negated"
    context["truth"] = context["temporality"] == "Historical"
    return negation, context


def _letters(sentence: str) -> str:
    return re.sub(r"\W", "", sentence.lower())


def judge(rows: pd.DataFrame) -> pd.DataFrame:
    """Sequela's flags for each row's concept, which the sentence has in capitals. One not found has none."""
    verdicts = []
    for concept, group in rows.groupby("concept"):
        mentions = annotate(group["sentence"], [concept])
        marked = mentions.iloc[(~mentions["text"].str.isupper().astype(bool)).argsort(kind="stable")]
        marked = marked.drop_duplicates("text_index")
        verdicts.append(marked.set_index(group.index[marked["text_index"]])[[*FLAGS, "start", "end"]])
    return pd.concat(verdicts).reindex(rows.index, fill_value=False)


def judge_with_medspacy(rows: pd.DataFrame, ours: pd.DataFrame) -> pd.DataFrame:
    """The flags from medspacy's default ConText rules, given the very spans that Sequela judged."""
    found = ours[ours["end"] > 0]
    spans = [(rows.at[index, "sentence"], int(row.start), int(row.end)) for index, row in found.iterrows()]
    with TemporaryDirectory() as folder:
        path = Path(folder, "spans.json")
        path.write_text(json.dumps(spans))
        output = measure(peer_python("medspacy", "medspacy==1.3.1", "numpy<2"), "-c", MEDSPACY, path).output
    return pd.DataFrame(json.loads(output), index=found.index).reindex(rows.index, fill_value=False)


def scores(truth: pd.Series, said: pd.Series) -> tuple[float, float, float]:
    """Precision, recall and F1."""
    hits = (truth & said).sum()
    return hits / said.sum(), hits / truth.sum(), 2 * hits / (said.sum() + truth.sum())


def context_rows(data: Path, with_peer: bool) -> list[tuple]:
    table = []
    for flag, rows in zip(CONTEXT_FLAGS, read_negex(data), strict=True):
        systems = {"Sequela": judge(rows)}
        if with_peer:
            systems["medspacy"] = judge_with_medspacy(rows, systems["Sequela"])
        for held_out, half in rows.groupby("held_out"):
            for system, verdicts in systems.items():
                figures = scores(half["truth"], verdicts.loc[half.index, flag].astype(bool))
                table.append((flag, HALVES[int(held_out)], system, len(half), half["truth"].sum(), *figures))
    return table


def psytar_recall(data: Path, terms: list) -> tuple[int, float, float]:
    """The labelled reactions, and the shares of them that overlap a mention and an affirmed one."""
    rows = pd.read_csv(data / "text-psytar" / "ADR_Identified.csv", dtype=str).dropna(subset="sentences")
    mentions = annotate(rows["sentences"], terms)
    labelled = rows.reset_index(drop=True).filter(regex=r"^ADR\d").stack().dropna().str.strip().str.lower()
    spans = pd.DataFrame({"text_index": labelled.index.get_level_values(0), "phrase": labelled.to_numpy()})
    sentences = rows["sentences"].str.lower().to_numpy()[spans["text_index"]]
    spans["first"] = [
        sentence.find(phrase) for sentence, phrase in zip(sentences, spans["phrase"], strict=True)
    ]
    # The corpus has no offsets, and some of its phrases are reworded.
    spans = spans[(spans["first"] >= 0) & (spans["phrase"] != "")].reset_index(names="span")
    pairs = spans.merge(mentions, on="text_index")
    pairs = pairs[
        (pairs["start"] < pairs["first"] + pairs["phrase"].str.len()) & (pairs["end"] > pairs["first"])
    ]
    affirmed = pairs[~pairs[list(FLAGS)].any(axis=1)]
    return len(spans), pairs["span"].nunique() / len(spans), affirmed["span"].nunique() / len(spans)


def read_mtsamples(data: Path) -> list[str]:
    with tarfile.open(data / "text-mtsamples" / "notes.tar.gz") as archive:
        members = sorted((member for member in archive if member.isfile()), key=lambda member: member.name)
        return [archive.extractfile(member).read().decode() for member in members]


def consent_mentions(data: Path, terms: list) -> pd.DataFrame:
    """The findings mentioned in consent sentences, from the word "risks" or "complications" on."""
    notes = read_mtsamples(data)
    stretches = pd.DataFrame(
        (index, sentence.start() + risks.start(), sentence.end(), sentence[0])
        for index, note in enumerate(notes)
        for sentence in SENTENCE.finditer(note)
        if (risks := CONSENT.search(sentence[0]))
        and TALK.search(note, max(sentence.start() - 200, 0), sentence.end() + 200)
    ).set_axis(["text_index", "first", "last", "sentence"], axis=1)
    pairs = annotate(notes, terms).merge(stretches, on="text_index")
    pairs = pairs[pairs["start"].between(pairs["first"], pairs["last"])]
    return pairs.assign(affirmed=~pairs[list(FLAGS)].any(axis=1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--no-peer", action="store_true", help="leave medspacy out")
    arguments = parser.parse_args()

    header = ["Flag", "Half", "System", "Rows", "True", "Precision", "Recall", "F1"]
    show("NegEx test kit", header, context_rows(arguments.data, not arguments.no_peer))

    lexicon = list(builtin_findings())
    ontologies = [arguments.data / "lexicon-symptoms" / name for name in ("hp.obo.gz", "symp.obo")]
    wider = lexicon + [entry for path in ontologies for entry in read_terms(path)]
    recall, alarms = [], []
    for name, terms in (("built-in lexicon", lexicon), ("with HPO and SYMP", wider)):
        recall.append((name, *psytar_recall(arguments.data, terms)))
        found = consent_mentions(arguments.data, terms)
        alarms.append((name, found["text_index"].nunique(), len(found), found["affirmed"].sum()))
    show("PsyTAR adverse reactions", ["Terms", "Labelled", "Found", "Found and affirmed"], recall)
    show("MTSamples consent sentences", ["Terms", "Notes", "Mentions", "Affirmed"], alarms)


if __name__ == "__main__":
    main()
