from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def save_dicom():
    """Writes stored values, slices first, as a CT scanner does. A tag of `None` is left out."""
    from pydicom import Dataset, uid
    from pydicom.dataset import FileMetaDataset

    def save(path, stored, *, at=0, implicit=False, photometric="MONOCHROME2", **tags):
        file = Dataset()
        file.file_meta = FileMetaDataset()
        syntax = uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian
        file.file_meta.TransferSyntaxUID = syntax
        usual = {
            "SOPClassUID": uid.CTImageStorage,
            "SOPInstanceUID": f"1.2.3.4.{at + 1}",
            "Modality": "CT",
            "StudyInstanceUID": "1.2.3",
            "SeriesInstanceUID": "1.2.3.4",
            "InstanceNumber": at + 1,
            "PixelSpacing": [0.8, 0.5],
            "SliceThickness": 2.5,
            "ImageOrientationPatient": [1, 0, 0, 0, 1, 0],
            "ImagePositionPatient": [-10, -20, 30 + 2.5 * at],
        }
        file.set_pixel_data(np.asarray(stored), photometric, 8 * stored.itemsize)
        for name, value in (usual | tags).items():
            if name.startswith("PixelPadding"):
                file.add_new(name, "SS" if stored.dtype.kind == "i" else "US", value)
            elif value is not None:
                setattr(file, name, value)
        Path(path).parent.mkdir(exist_ok=True)
        file.save_as(path, enforce_file_format=True)

    return save
