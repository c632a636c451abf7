"""`multisec train speakers`: fine-tune, fit the backend, export, and calibrate the threshold on the val split."""

from multisec.detectors.audio.speaker_embedding import SpeakerEmbedder
from multisec.training.device import pick_device
from multisec.training.export import set_thresholds, write_card
from multisec.training.job import Job
from multisec.training.loop import fit
from multisec.training.speakers.backend import fit_backend
from multisec.training.speakers.batches import BatchSampler
from multisec.training.speakers.checkpoint import LABEL, export_network, load_network
from multisec.training.speakers.dataset import read_backgrounds, read_utterances
from multisec.training.speakers.error_rates import choose_threshold, compute_error_rates
from multisec.training.speakers.network import SpeakerNetwork
from multisec.training.speakers.objective import SpeakerObjective, compute_centroids
from multisec.training.speakers.origin import ORIGIN_CHECKPOINT, ORIGIN_NAME, load_origin
from multisec.training.speakers.scoring import score_split

LEARNING_RATE = 1e-4
PROTOTYPE_LEARNING_RATE = 1e-3


def train(job: Job) -> None:
    """With `job.steps` 0, the weights stay as they are and only the threshold is calibrated."""
    network = SpeakerNetwork().eval()
    if job.start:
        load_network(network, job.start)
    else:
        load_origin(network, job.needed_data / ORIGIN_CHECKPOINT)
    sources = {"none"}
    if job.steps:
        utterances = read_utterances(job.needed_data, "train")
        sources = {utterance.source for utterance in utterances}
        sampler = BatchSampler(utterances, read_backgrounds(job.needed_data, "train"), job.batch)
        fine_tune(job, network.to(pick_device()), sampler)
    model = export_network(job, network)
    scores = score_split(SpeakerEmbedder(model.path), job.needed_data, "val")
    threshold = choose_threshold(scores)
    set_thresholds(model, {LABEL: threshold})
    figures = [f"Threshold: {threshold}"]
    for condition, scores_by_source in scores.items():
        for source, source_scores in scores_by_source.items():
            rates = compute_error_rates(source_scores, threshold)
            figures.append(
                f"{source}, {condition}: {rates.false_reject_rate:.1%} false rejects, "
                f"{rates.false_accept_rate:.2%} false accepts, equal error rate {rates.equal_error_rate:.1%}"
            )
    write_card(job, ORIGIN_NAME, sources, figures)


def fine_tune(job: Job, network: SpeakerNetwork, sampler: BatchSampler) -> None:
    objective = SpeakerObjective(network, compute_centroids(network, sampler))
    groups = [
        {"params": [weights for weights in network.parameters() if weights.requires_grad], "lr": LEARNING_RATE},
        {"params": [objective.prototypes], "lr": PROTOTYPE_LEARNING_RATE},
    ]
    fit(job, objective, groups, sampler.make_batch, objective, forked=True)
    fit_backend(network, objective.centroids)
