"""Make one modality's distance matrix, unless its features are the smaller form."""

import numpy as np
from _job import Job, run

from modalink.distance.modality import Modality
from modalink.features.featureset import FeatureSet
from modalink.problems import located
from modalink.store import save_array


def main(job: Job) -> None:
    features = FeatureSet.load(job.input[0])
    if features.metric == "precomputed":
        modality = Modality(features.values, np.arange(len(features.ids)))
    else:
        with located(f"modality {job.params.name}"):
            modality = Modality.from_features(features.compared(), features.metric, features.ids)
    metadata = {"ids": features.ids, "factored": modality.factored, "euclidean": modality.euclidean}
    save_array(job.output[0], modality.values, metadata)


run(main)
