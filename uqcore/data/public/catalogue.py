"""What each public set is, and where it is published."""

from dataclasses import dataclass
from pathlib import Path

from uqcore.records import InputError


@dataclass(frozen=True)
class Download:
    name: str
    """Its file name here, and on a mirror."""
    url: str
    size: int | None
    """In bytes, roughly. None where the publisher does not say."""
    checksum: str = ""
    """`algorithm:hex`."""
    members: str = ""
    """For a zip, a pattern of the members to unpack, whose first group is where each goes."""
    sign: str = ""
    """For a zip, a glob that shows it to be unpacked."""
    password_in: str = ""
    """For a locked zip, where its publisher gives the password."""
    tried: bool = False
    """Whether this code has ever fetched it from `url`."""

    def is_in(self, folder: Path) -> bool:
        # A zip is removed only once it is wholly unpacked.
        here = (folder / self.name).is_file()
        return not here and any(folder.rglob(self.sign)) if self.members else here


@dataclass(frozen=True)
class PublicSet:
    name: str
    contents: str
    model: str
    """The shipped model that is trained on it."""
    credit: str
    licence: str
    downloads: tuple[Download, ...]

    def is_in(self, folder: Path) -> bool:
        return all(download.is_in(folder) for download in self.downloads)


def size_in_words(downloads: tuple[Download, ...]) -> str:
    if any(download.size is None for download in downloads):
        return "size not published"
    size = sum(download.size or 0 for download in downloads)
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{max(size / 1e6, 1):.0f} MB"


_DATAVERSE = "https://dataverse.harvard.edu/api/access/datafile/"
_ICBHI = "https://bhichallenge.med.auth.gr/sites/default/files/ICBHI_final_database/"
_UCR = "https://www.cs.ucr.edu/~eamonn/time_series_data_2018/"
_IMAGES = r"(?:.*/)?(ISIC_\d+\.jpg)"

_SETS = (
    PublicSet(
        "ham10000",
        "10,015 dermoscopy images, 7 classes",
        "skin",
        "Tschandl et al. 2018",
        "CC BY-NC 4.0",
        (
            # Without the format, Dataverse sends its own export, which the published checksum is not of.
            Download(
                "HAM10000_metadata",
                f"{_DATAVERSE}4338392?format=original",
                690_218,
                "md5:8f85fb1aa29d80a2797247e434deb79d",
            ),
            Download(
                "HAM10000_images_part_1.zip",
                f"{_DATAVERSE}3172585",
                1_366_522_108,
                "md5:4639bfa73ab251610530a97c898e6e46",
                _IMAGES,
                "ISIC_0024306.jpg",
            ),
            Download(
                "HAM10000_images_part_2.zip",
                f"{_DATAVERSE}3172584",
                1_403_566_547,
                "md5:da43d6cc50f6613013be07e8986b384b",
                _IMAGES,
                "ISIC_0034320.jpg",
            ),
        ),
    ),
    PublicSet(
        "icbhi",
        "6,898 breathing cycles in 920 recordings",
        "lung",
        "Rocha et al. 2019",
        "free for research",
        (
            *(
                Download(name, _ICBHI + name, 0)
                for name in ("ICBHI_challenge_train_test.txt", "ICBHI_Challenge_demographic_information.txt")
            ),
            Download(
                "ICBHI_final_database.zip",
                f"{_ICBHI}ICBHI_final_database.zip",
                1_978_998_275,
                members=r"(?:.*/)?(\d{3}_\w+\.(?:wav|txt))",
                sign="101_1b1_Al_*.wav",
            ),
        ),
    ),
    PublicSet(
        "sprsound",
        "9,089 lung-sound events in 2,683 recordings of children (the 2022 release)",
        "lung",
        "Zhang et al. 2022",
        "see the LICENSE file that comes with it",
        (
            Download(
                "SPRSound.zip",
                "https://codeload.github.com/SJTU-YONGFU-RESEARCH-GRP/SPRSound/zip/"
                "874eeb8736ddb78937c2fb5332fc7e7293d0f0ca",
                None,
                members=r"[^/]+/(LICENSE|BioCAS2022/.+\.(?:wav|json))",
                sign="train2022_json",
            ),
        ),
    ),
    PublicSet(
        "mitdb",
        "48 half-hour ECGs with a label on each beat",
        "ecg",
        "Moody and Mark 2001; PhysioNet, Goldberger et al. 2000",
        "ODC-By 1.0",
        (
            Download(
                "mit-bih-arrhythmia-database-1.0.0.zip",
                "https://physionet.org/static/published-projects/mitdb/mit-bih-arrhythmia-database-1.0.0.zip",
                77_030_320,
                "sha256:47b26926927c11bd9174154d367c811afc1b186f650f8a205931ca8c520f0a87",
                r"[^/]+/(\d{3}\.(?:hea|dat|atr))",
                "234.atr",
            ),
        ),
    ),
    PublicSet(
        "ucr",
        "ECG5000's 5,000 beats of one patient, with ECG200 and fetal ECG as shifted sets",
        "ecg-beat",
        "Dau et al. 2018; PhysioNet, Goldberger et al. 2000",
        "ODC-By 1.0 for the recording behind ECG5000",
        (
            Download(
                "UCRArchive_2018.zip",
                f"{_UCR}UCRArchive_2018.zip",
                316_175_400,
                members=r"(?:.*/)?((?:ECG5000_\w+|ECG200_\w+|NonInvasiveFetalECGThorax1_TEST)\.tsv)",
                sign="ECG5000_TEST.t*",
                password_in=f"{_UCR}BriefingDocument2018.pdf",
            ),
        ),
    ),
)
SETS = {each.name: each for each in _SETS}


def public_set(name: str) -> PublicSet:
    if name.lower() not in SETS:
        raise InputError(f"There is no public set '{name}'. Choose from {', '.join(SETS)}.")
    return SETS[name.lower()]
