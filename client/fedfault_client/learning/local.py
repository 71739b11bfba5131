"""One round of training at a plant."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from fedfault_client.learning import losses
from fedfault_client.learning.descent import descend
from fedfault_client.learning.examples import NO_LABEL, Examples, at_most
from fedfault_client.learning.pretraining import pretrain
from fedfault_client.learning.pseudo_labels import agreed_labels, by_recording, centres_by_class, screen
from fedfault_client.predictor import Predictor
from fedfault_common.messages import Train
from fedfault_common.network import Network

_DROPOUT = 0.1  # of the Pi-model's two passes


class LocalTraining:
    """Minimises CE(labelled) + α CE(pseudo-labelled), with whichever further terms the recipe has."""

    def __init__(self, examples: Examples, order: Train, generator: torch.Generator) -> None:
        self.order, self.recipe, self.generator = order, order.recipe, generator
        self.predictor = Predictor(order.model, alike=order.alike)
        self.parameters = order.model.parameters.clone()
        self.network = Network(order.model.layout, self.parameters)
        draws = self.recipe.batch_size * max(self.recipe.local_steps, self.recipe.pretraining_steps)
        labelled = at_most(examples.labelled, 8 * draws, generator)
        unlabelled = at_most(examples.unlabelled, draws, generator)
        self.labelled, self.labels = self.predictor.inputs(examples.blocks, labelled), examples.labels[labelled]
        self.unlabelled, self.recordings = (
            self.predictor.inputs(examples.blocks, unlabelled),
            examples.recordings[unlabelled],
        )
        self.everything = torch.cat([self.labelled, self.unlabelled])

    def run(self) -> tuple[Tensor, float | None]:
        """θ_j, and the share of pseudo-labels that were accepted, if any were made."""
        recipe, order = self.recipe, self.order
        if order.round == 1 and not order.model.rounds and recipe.pretraining_steps:
            pretrain(self.network, self.everything, recipe, self.generator)
        if recipe.network.gate and recipe.gate_steps and len(self.labels):
            self._train_gate()
        if recipe.pseudo_labels == "own" and order.reliable:
            self._train(None)
        guessing = order.reliable and recipe.pseudo_labels != "none" and len(self.unlabelled) > 0
        guesses = self._pseudo_labels() if guessing else None
        self._train(guesses)
        return self.parameters, None if guesses is None else float((guesses != NO_LABEL).float().mean())

    def _train_gate(self) -> None:
        hidden = self.network.encode(self.labelled)
        loss = lambda: losses.gate_loss(self.network.fuse(hidden), self.labels)  # noqa: E731
        descend(self.network, ["gate"], loss, self.recipe.gate_steps, self.recipe)

    def _pseudo_labels(self) -> Tensor:
        if self.recipe.pseudo_labels in ("federation", "own"):
            labeller = self.network if self.recipe.pseudo_labels == "own" else self.order.model.network
            return labeller.logits(self.unlabelled).argmax(1)
        features = self.network.features(self.unlabelled)
        centres = centres_by_class(self.network.features(self.labelled), self.labels) | self.order.centres
        if self.recipe.pseudo_labels == "screened":
            return screen(features, centres)
        predictions = self.predictor.log_probabilities(self.order.model.network, self.unlabelled)
        return agreed_labels(
            by_recording(predictions, self.recordings), by_recording(features, self.recordings), centres
        )

    def _train(self, guesses: Tensor | None) -> None:
        recipe = self.recipe
        supervised = [(1.0, self.labelled, self.labels)] if len(self.labels) else []
        if guesses is not None and (accepted := guesses != NO_LABEL).any():
            supervised.append((self.order.alpha, self.unlabelled[accepted], guesses[accepted]))
        reconstructing = recipe.reconstruction != "none" and (recipe.keep_reconstructing or not self.order.reliable)
        if not (supervised or reconstructing or recipe.consistency_weight):
            return
        batches = [(weight, *self._balanced_batches(inputs, labels)) for weight, inputs, labels in supervised]
        steps = iter(range(recipe.local_steps))

        def loss() -> Tensor:
            step, terms = next(steps), []
            if batches:
                logits = self.network.logits(torch.cat([inputs[step] for _, inputs, _ in batches]))
                for (weight, _, labels), part in zip(batches, logits.split(recipe.batch_size), strict=True):
                    terms.append(weight * cross_entropy(part, labels[step], label_smoothing=recipe.label_smoothing))
            if reconstructing:
                terms.append(recipe.reconstruction_weight * self._reconstruction_loss())
            if recipe.consistency_weight:
                terms.append(recipe.consistency_weight * self.order.alpha * self._consistency_loss())
            return torch.stack(terms).sum()

        descend(self.network, self.network.layers, loss, recipe.local_steps, recipe)

    def _balanced_batches(self, inputs: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """A batch for each step, with every class as likely as any other: most recordings are healthy."""
        shape = (self.recipe.local_steps, self.recipe.batch_size)
        chances = 1 / labels.bincount()[labels]
        rows = torch.multinomial(chances, shape[0] * shape[1], replacement=True, generator=self.generator).view(shape)
        views = self.predictor.views
        return self._noisy(inputs[rows]) * views[torch.randint(len(views), shape, generator=self.generator)], labels[
            rows
        ]

    def _noisy(self, inputs: Tensor) -> Tensor:
        if not self.recipe.input_noise:
            return inputs
        return inputs + self.recipe.input_noise * torch.randn(inputs.shape, generator=self.generator)

    def _any_batch(self) -> Tensor:
        return self.everything[torch.randint(len(self.everything), (self.recipe.batch_size,), generator=self.generator)]

    def _reconstruction_loss(self) -> Tensor:
        hidden = self.network.encode(self._any_batch())
        if self.recipe.reconstruction == "recursive":
            return losses.recursive_loss(self.network, hidden)
        if self.recipe.reconstruction == "variational":
            return losses.variational_loss(self.network, hidden, self.generator)
        return losses.reconstruction_error(self.network, hidden[-1], hidden[0])

    def _consistency_loss(self) -> Tensor:
        features = self.network.features(self._noisy(self._any_batch().repeat(2, 1)))
        kept = torch.rand(features.shape, generator=self.generator) >= _DROPOUT
        return losses.consistency_loss(*self.network.classify(features * kept / (1 - _DROPOUT)).chunk(2))
