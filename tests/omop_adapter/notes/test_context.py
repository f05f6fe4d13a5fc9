"""Each case marks one term in [brackets] and names the flags that a clinician would give it."""

import re

import pytest

from omop_adapter.notes.annotation import annotate
from omop_adapter.notes.rules import FLAGS

TERMS = [
    *("nausea", "vomiting", "fever", "chills", "cough", "rash", "pain", "chest pain", "diarrhea", "headache"),
    *("bleeding", "infection", "stroke", "asthma", "pneumonia", "edema", "no appetite", "allergy"),
    *("aspirin", "metformin", "amoxicillin", "warfarin"),
]

AFFIRMED = [
    "ROS: -fever, +[cough]",
    "Symptoms: - [nausea], - cough",
    "Complaints:-[fever]",
    "(-) fever (+) [cough]",
    "(-) fever, (+) [cough]",
    "[Fever] ?pneumonia",
    "?pneumonia, [cough]",
    "Why is she here?[Fever].",
    "Nausea: N  [Vomiting]: Y",
    "[Pain] 10/10.",
    "She has never had [diarrhea] like this before.",
    "No known drug allergies, [rash] appeared on day 3.",
    "No fever overnight, [cough] productive of sputum.",
    "72M h/o stroke, asthma p/w fever and [cough].",
    "PMHx: asthma, HTN. P/w [chest pain].",
    "History of asthma and 2 days of [fever].",
    "Has a history of stroke and takes [aspirin].",
    "[Rash] unlikely to be due to amoxicillin.",
    "Nil by mouth, [vomiting] overnight.",
    "Declines metformin because of [diarrhea].",
    "Went to the ER for [chest pain] last night.",
    "Called the clinic for [rash].",
    "Reports [nausea].",
    "No fever but [nausea] since Monday.",
    "No fever. [Nausea] at night.",
    "No fever; [nausea] at night.",
    "Denies fever, reports [nausea].",
    "Denies fever and has [nausea].",
    "No fever, [cough] persists.",
    "No chills, mild [edema].",
    "No change in her [cough].",
    "No improvement in [nausea].",
    "The [rash] has not resolved.",
    "[Rash] has partially resolved.",
    "Continue until the [rash] has resolved.",
    "Not only [nausea] but also vomiting.",
    "Not eating because of [nausea].",
    "Could not tolerate it due to [nausea].",
    "Gram-negative [infection].",
    "Has no appetite and [nausea].",
    "Nausea (no vomiting) and [diarrhea].",
    "[Chest pain]: no radiation.",
    "Nausea: no, [vomiting]: yes",
    "Nausea: no Vomiting: no [Rash]: yes",
    "Nausea: no\n[Vomiting] twice",
    "No fever\n[Nausea]",
    "no fever\n[nausea]",
    "- no fever\n- [nausea]",
    "Symptoms:\n- no fever\n- [nausea]",
    "Denies:\n- fever\n\n[Nausea] is worse.",
    "1) no ulcer 2) [bleeding] from the cecum",
    "Lungs: no wheeze Legs: pitting [edema]",
    "[Pneumonia] with cultures negative.",
    "No nausea on [metformin].",
    "No side effects from [metformin].",
    "Three-day history of [nausea].",
    "History of [vomiting] for 2 days.",
    "History of asthma, presents with [cough].",
    "A man with a history of stroke who has [nausea].",
    "Had [nausea] prior to admission.",
    "[Nausea] in the past week.",
    "Mother reports that he has [fever].",
    "Brought in by her mother for [fever].",
    "His wife noticed a [rash].",
    "Mother has asthma, and the patient has a [rash].",
    "[Rash], possibly due to amoxicillin.",
    "Allergic to amoxicillin, takes [aspirin].",
    "Allergies: none. Presents with [nausea].",
    "Allergies: amoxicillin\nShe has had [nausea] all week.",
    "ALLERGIES:\namoxicillin\n\nShe has [nausea].",
    "ALLERGIES: amoxicillin. NEURO: [headache].",
    "Family history: stroke.\nAssessment: [pneumonia].",
    "# Allergies\nNone.\n# Something else\n[nausea]",
    "History of Present Illness: [nausea] and cough.",
]

FLAGGED = {
    "negated": [
        "No c/o [pain] this shift.",
        "Pt voices no c/o nausea or [pain].",
        "0 c/o [pain].",
        "\u00d8 [edema]",
        "Nil further vomiting or [bleeding].",
        "ROS: +nausea, -[vomiting]",
        "ROS: (+) nausea (-) vomiting, [fever]",
        "[Nausea]: N  Vomiting: Y",
        "[Pain] 0/10.",
        "[Nausea]: grade 0.",
        "\u2610 [Fever]",
        "The course was not complicated by [bleeding].",
        "The [rash] has cleared.",
        "Pt refused [metformin] this AM.",
        "No [nausea].",
        "NO EVIDENCE OF ACUTE [PNEUMONIA].",
        "Denies fever, chills, night sweats, loss of weight, change in bowel habit, cough or [nausea].",
        "Denies pain when walking, fever or [chills].",
        "Denies the following: fever, [chills].",
        "No change in bowel habit, [bleeding] or pain.",
        "She doesn\u2019t have any [nausea].",
        "Has not had any [nausea].",
        "There were no signs or symptoms of\n[infection].",
        "On questioning this morning the patient denied all lower limb\n[edema].",
        "Denies any recent history of [fever].",
        "No gram-negative [infection].",
        "No free fluid or [bleeding].",
        "Was not found to have [pneumonia].",
        "I do not think that she has [pneumonia].",
        "Negative joint [pain], negative cough.",
        "[Nausea]: none reported.",
        "No E. coli [infection].",
        "No temperature over 38.5 or [chills].",
        "Denies:\n- fever\n- [chills]\n- cough",
        "[Nausea]: no",
        "[Nausea]: denies, vomiting: yes",
        "[Fever]? No.",
        "[Pneumonia] was ruled out.",
        "[Nausea] and vomiting have resolved.",
        "[Rash], resolved.",
        "She is [pain]-free.",
        "[Edema] is not seen.",
        "Not taking [aspirin].",
        "ROS -ve for [cough].",
    ],
    "historical": [
        "[Amoxicillin] d/c'd due to rash.",
        "History of [stroke].",
        "H/o asthma, stroke and [pneumonia].",
        "[Stroke] in 2009.",
        "[Asthma] as a child.",
        "Had [pneumonia] 10 years ago.",
        "Prior [stroke].",
        "History of intimate partner abuse, reports of violence, [asthma].",
        "PAST MEDICAL HISTORY: 1. Asthma. 2. [Stroke].",
        "PMH:\n- asthma\n- [stroke]",
        "[Warfarin] was discontinued.",
    ],
    "hypothetical": [
        "Educated on s/s of infection and [stroke].",
        "Notify MD for fever > 101 or [bleeding].",
        "Should [fever] occur, go to the emergency room.",
        "Seek immediate medical attention for [chest pain].",
        "Go to the ER with any new [chest pain].",
        "Was advised to report rash or [fever].",
        "[Pneumonia] vs edema.",
        "Pneumonia vs. [edema].",
        "[Stroke] was felt to be unlikely.",
        "Plan to start [warfarin] next week.",
        "Would avoid [aspirin].",
        "Call if the [rash] recurs.",
        "Return if [fever] develops.",
        "Call in case of nausea, vomiting or [rash].",
        "Risks include but are not limited to bleeding; scarring; and [infection].",
        "The risks of the operation, such as [bleeding], were explained.",
        "Ondansetron as needed for [nausea].",
        "Rule out [pneumonia].",
        "[Pneumonia] cannot be excluded.",
        "Was given these immunizations: tetanus, [pneumonia].",
        "- assessment of [pain] (procedure)",
        "Possible [pneumonia].",
        "?[pneumonia]",
        "Impression: cough, ?aspiration [pneumonia].",
        "Fever (?[infection]).",
        "Metformin may cause [diarrhea].",
        "Referred to the [pain] clinic.",
        "Return for:\n* fever\n* [bleeding]",
    ],
    "other_person": [
        "F/H of [asthma].",
        "Fam hx of [stroke].",
        "Two coworkers have [diarrhea].",
        "Mother has [asthma].",
        "Her father died of a [stroke].",
        "Family history of [stroke].",
        "[Asthma] in her sister.",
        "FAMILY HISTORY: Positive for [stroke].",
        "Family History\n[Asthma]",
    ],
    "allergy": [
        "Allergic to amoxicillin (rash) and [aspirin] (bleeding).",
        "Allergic to amoxicillin, which causes [rash].",
        "Allergic to [amoxicillin].",
        "Allergy to aspirin and [amoxicillin].",
        "[Aspirin] allergy.",
        "ALLERGIES: Aspirin, [amoxicillin].",
        "Allergies:\nAMOXICILLIN: [rash]",
        "Allergies: amoxicillin (rash)\n[Aspirin] (hives)",
        "# Allergies\n- [aspirin]",
    ],
}

CASES = [(text, set()) for text in AFFIRMED]
CASES += [(text, {flag}) for flag, texts in FLAGGED.items() for text in texts]
CASES += [
    ("No history of [stroke].", {"negated", "historical"}),
    ("No family history of [stroke].", {"negated", "other_person"}),
]


def flags_of_marked(texts):
    mentions = annotate([re.sub(r"[\[\]]", "", text) for text in texts], TERMS)
    mentions = mentions.set_index(["text_index", "start"])
    return [
        {flag for flag in FLAGS if mentions.loc[(index, text.index("[")), flag]}
        for index, text in enumerate(texts)
    ]


@pytest.mark.parametrize(("text", "flags"), CASES)
def test_context(text, flags):
    assert flags_of_marked([text]) == [flags]


def test_a_text_is_judged_alike_whatever_comes_before_and_after_it():
    for cases in (CASES, CASES[::-1]):
        texts, flags = zip(*cases, strict=True)
        assert flags_of_marked(texts) == list(flags)


def test_sections_are_named():
    note = "CC: cough\nMedications: aspirin\nASSESSMENT AND PLAN: pneumonia"
    assert list(annotate(note, TERMS)["section"]) == ["chief complaint", "medications", "assessment"]
