"""What each shipped model is trained on, how, and what its card says."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from uqcore.data import mitdb, prepared, ucr
from uqcore.data.examples import Examples
from uqcore.data.manifest import Manifest
from uqcore.records import Description, Diagnosis, Recipe
from uqcore.training.recipes import DEFAULTS, FEW_SHOT_METHOD

_METHOD = "Method: Xia et al., class-balanced evidential deep learning for health diagnostics."
_TIMM = "Encoder: ConvNeXt (Liu et al. 2022), pretrained on ImageNet by timm (Wightman; Apache 2.0)."
_PHYSIONET = "PhysioNet: Goldberger et al. 2000."


@dataclass(frozen=True)
class Shipped:
    recipe: Recipe
    about: Description
    manifest: Callable[[Path], Manifest]
    shifts: Callable[[Path], Iterable[Examples]]


SHIPPED: dict[str, Shipped] = {
    "ecg": Shipped(
        DEFAULTS["ecg"].model_copy(update={"members": 3, "steps": 4000, "folds": 5, "variations": 8}),
        Description(
            title="ECG recording: ectopic beats",
            classes=tuple(
                Diagnosis(
                    id=group, name=name, serious=group != "N", aliases=tuple(mitdb.GROUPS[group].replace(group, ""))
                )
                for group, name in (
                    ("N", "Not ectopic"),
                    ("S", "Supraventricular ectopic"),
                    ("V", "Ventricular ectopic"),
                    ("F", "Fusion"),
                )
            ),
            none_found="No ectopic beats found",
            looks_for=(
                "Only ectopic beats were looked for, in one lead: not infarction, ischaemia, conduction block or "
                "any other disease."
            ),
            trained_on=(
                "21 half-hour ambulatory recordings in lead MLII, of 21 patients (MIT-BIH DS1, less record 201), "
                "and simulated rhythms and noise built from their beats."
            ),
            tested_on="22 recordings of other patients (MIT-BIH DS2), cut into 30-second strips, each assessed alone.",
            shifts={"near": "test strips with simulated noise", "far": "test strips run backwards"},
            limits=(
                "The bound is estimated from 21 patients. It does not hold for a rare kind of patient on whom the "
                "model is confidently wrong.",
                "The threshold was chosen for 30-second strips of lead II. Other named leads are always referred.",
                "Fusion beats are poorly told from noise, since nearly all in training are one patient's. That "
                "finding is always referred.",
                "A supraventricular beat is known mostly by coming early. One that is on time, that opens the "
                "recording, or that lies deep in a long run, is often missed.",
                "The bound is on all accepted strips together. An accepted supraventricular finding is wrong far "
                "more often than the others.",
                "Its novelty check is weak: it accepts many strips that are run backwards.",
                "No paced patients and no children were in training. The recordings date from the 1970s.",
            ),
            credits=(
                "Data and beat labels: MIT-BIH Arrhythmia Database, Moody and Mark 2001 (ODC-By 1.0).",
                _PHYSIONET,
                _METHOD,
            ),
            licence="ODC-By 1.0: keep the data's credit with the weights",
            command="uqcore train ecg --out weights/ecg --overwrite",
        ),
        mitdb.manifest,
        mitdb.shifts,
    ),
    "ecg-beat": Shipped(
        DEFAULTS["beats"].model_copy(update={"members": 3}),
        Description(
            title="Single heartbeats: the paper's ECG5000 task",
            classes=tuple(
                Diagnosis(id=class_id, name=name, serious=number > 1, aliases=(str(number),))
                for number, (class_id, name) in enumerate(
                    (
                        ("normal", "Normal"),
                        ("r_on_t", "R-on-T ventricular"),
                        ("pvc", "Premature ventricular"),
                        ("supraventricular", "Supraventricular or ectopic"),
                        ("unclassified", "Unclassified"),
                    ),
                    start=1,
                )
            ),
            none_found="A normal beat, for this one patient",
            looks_for="Only five kinds of beat of one patient were looked for. Anyone else's beats are foreign to it.",
            trained_on="4,500 beats of one patient with heart failure (ECG5000's larger file), of 140 samples each.",
            tested_on="500 other beats of the same patient (ECG5000's smaller file).",
            one_patient=True,
            shifts={"near": "ECG200", "far": "fetal ECG"},
            limits=(
                "Training, validation and test beats are all one patient's, so every figure and the bound hold for "
                "that patient only. It reproduces a paper, and is of no use for anyone else's ECG.",
                "The test set has 2 beats of the rarest class, so one beat moves macro recall by 0.1.",
                "The archive's labels were made by an automatic annotator, and the three rare classes overlap.",
            ),
            credits=("Data and labels: UCR Time Series Archive, Dau et al. 2018.", _PHYSIONET, _METHOD),
            licence="ODC-By 1.0: keep the data's credit with the weights",
            command="uqcore train ecg-beat --out weights/ecg-beat --overwrite",
        ),
        ucr.manifest,
        ucr.shifts,
    ),
    "skin": Shipped(
        DEFAULTS["image"].model_copy(update={"steps": 4000, "smallest": 64, "folds": 7, "score": "harm"}),
        Description(
            title="Skin lesion, by dermoscopy",
            classes=(
                Diagnosis(id="akiec", name="Actinic keratosis or Bowen's disease"),
                Diagnosis(id="bcc", name="Basal cell carcinoma"),
                Diagnosis(id="bkl", name="Benign keratosis", serious=False),
                Diagnosis(id="df", name="Dermatofibroma", serious=False),
                Diagnosis(id="mel", name="Melanoma"),
                Diagnosis(id="nv", name="Melanocytic naevus", serious=False),
                Diagnosis(id="vasc", name="Vascular lesion", serious=False),
            ),
            takes="a skin image: dermoscopy only",
            examples="https://www.isic-archive.com",
            looks_for=(
                "Only seven diagnoses were looked for, by dermoscopy: not invasive squamous cell carcinoma, Merkel "
                "cell carcinoma, lymphoma, infections or rashes."
            ),
            trained_on=(
                "Dermoscopy from clinics in Austria and Australia (HAM10000): 70% of its lesions, of which one in "
                "seven was kept for validation."
            ),
            tested_on="The other 30% of HAM10000's lesions, less any that are also in training under another id.",
            groups="lesions",
            shifts={"near": "dermoscopy from other clinics (ISIC 2017)", "far": "CIFAR-10 photographs"},
            limits=(
                "The patients are nearly all light-skinned. Dark skin (Fitzpatrick types V and VI) is all but absent, "
                "and the model is untested on it.",
                "The data lack invasive squamous cell carcinoma, Merkel cell carcinoma, lymphoma, infections and "
                "rashes, and lesions of nails and mucosa. Such a lesion is given one of the seven names.",
                "Its bounds hold for HAM10000's clinics. On dermoscopy from others it rejects more, and what it "
                "accepts is wrong more often: fit it to your clinic first.",
                "Photographs taken without a dermatoscope are outside its data.",
                "The split is by lesion, since the data name no patients: one patient may be on both sides.",
                "Dermatofibroma and vascular lesions each have under 100 training images.",
            ),
            credits=(
                "Data and diagnoses: HAM10000, Tschandl, Rosendahl and Kittler 2018 (CC BY-NC 4.0).",
                "Shifted sets: ISIC 2017, Codella et al. 2018; CIFAR-10, Krizhevsky 2009.",
                _TIMM,
                _METHOD,
            ),
            licence="CC BY-NC 4.0: not for commercial use",
            command="uqcore train skin --out weights/skin --overwrite",
        ),
        prepared.skin,
        lambda data: prepared.shifts(data, "image", {"near": "isic2017", "far": "cifar10"}),
    ),
    "lung": Shipped(
        DEFAULTS["audio"].model_copy(update={"steps": 700, "folds": 5, "trusted": "sprsound", "score": "vacuity"}),
        Description(
            title="Lung sounds: crackles and wheezes",
            classes=(
                Diagnosis(id="normal", name="Normal breath sounds", serious=False),
                Diagnosis(id="crackle", name="Crackles"),
                Diagnosis(id="wheeze", name="Wheezes"),
                Diagnosis(id="both", name="Crackles with wheezes"),
            ),
            none_found="No crackles or wheezes found",
            examples="https://github.com/SJTU-YONGFU-RESEARCH-GRP/SPRSound",
            looks_for=(
                "Only crackles and wheezes (with rhonchi and stridor) were looked for, at one place on the chest: not "
                "absent or bronchial breath sounds, a rub, or heart sounds."
            ),
            trained_on=(
                "Children at one hospital, through one model of stethoscope (SPRSound), and part of ICBHI 2017's "
                "training patients."
            ),
            tested_on="Other children of SPRSound, and ICBHI's test patients, each source by itself.",
            shifts={"near": "another stethoscope (KAUH)", "far": "everyday sounds (ESC-10)"},
            limits=(
                "Its threshold is known to be safe only for recordings like SPRSound's. It tells other stethoscopes "
                "by their sound, and refers or rejects them, so in most clinics it will accept nothing.",
                "On ICBHI its findings are often wrong.",
                "An adult recorded with SPRSound's stethoscope would not be noticed as different, and is untested.",
                "Crackles with wheezes in one breath are rare in its data. It named none of them in the test.",
                "Each window is judged with the rest of its recording, so one short wheeze can be missed.",
                "Not every breath in the data is labelled, so the figures for windows are approximate.",
            ),
            credits=(
                "Data and labels: SPRSound, Zhang et al. 2022; ICBHI 2017, Rocha et al. 2019.",
                "Shifted sets: KAUH, Fraiwan et al. 2021; ESC-10, Piczak 2015.",
                _TIMM,
                _METHOD,
            ),
            licence="For research only, as ICBHI's data are",
            command="uqcore train lung --out weights/lung --overwrite",
        ),
        prepared.lung,
        lambda data: prepared.shifts(data, "audio", {"near": "kauh", "far": "esc10"}),
    ),
}


SHIPPED["ecg-fewshot"] = replace(
    SHIPPED["ecg"],
    recipe=SHIPPED["ecg"].recipe.model_copy(
        update={"method": "bayesian-metric", "members": 1, "steps": 2500, "clip": 1.0}
    ),
    about=SHIPPED["ecg"].about.model_copy(
        update={
            "title": "ECG recording: ectopic beats, by the Bayesian metric learner",
            "trained_on": SHIPPED["ecg"].about.trained_on
            + " Its encoder was trained on episodes, and its prototypes come from 64 beats a class.",
            "credits": (*SHIPPED["ecg"].about.credits[:2], FEW_SHOT_METHOD),
            "command": "uqcore train ecg-fewshot --out weights/ecg-fewshot --overwrite",
        }
    ),
)


def _with_encoder(shipped: Shipped, name: str, encoder: str, **settings: float) -> Shipped:
    credits = tuple(f"Encoder: {encoder}, from timm." if line == _TIMM else line for line in shipped.about.credits)
    return replace(
        shipped,
        recipe=shipped.recipe.model_copy(update={"encoder": encoder, **settings}),
        about=shipped.about.model_copy(update={"credits": credits, "command": f"uqcore train {name} --out {name}"}),
    )


RECIPES = SHIPPED | {
    "skin-densenet121": _with_encoder(SHIPPED["skin"], "skin-densenet121", "densenet121.ra_in1k", size=224),
    "lung-resnet34": _with_encoder(SHIPPED["lung"], "lung-resnet34", "resnet34.a1_in1k", learning_rate=2e-3),
}
"""The shipped models, and the same tasks with the paper's own encoders."""
