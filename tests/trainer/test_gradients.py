import torch
from torch.nn import functional

from qase_trainer.embedding.gradients import Step, gradients


def test_the_gradient_is_autograds():
    lots = torch.Generator().manual_seed(0)
    entities, relations = (torch.randn(rows, 8, generator=lots).requires_grad_() for rows in (12, 4))
    sources, used, labels = (torch.randint(high, (20,), generator=lots) for high in (12, 4, 7))
    step = Step(sources, used, torch.randperm(12, generator=lots)[:7], labels, torch.rand(7, generator=lots))

    nodes, verbs = (torch.view_as_complex(table.view(len(table), -1, 2)) for table in (entities, relations))
    source, relation, target = nodes[sources], verbs[used], nodes[step.rivals[labels]]
    logits = ((source * relation) @ nodes[step.rivals].conj().T).real
    logits = logits + step.corrections * (1 - functional.one_hot(labels, 7))
    loss = (
        functional.cross_entropy(logits, labels, reduction="sum")
        + 0.25 * functional.cross_entropy(((source * target.conj()) @ verbs.T).real, used, reduction="sum")
        + 0.05 * sum(factor.abs().pow(3).sum() for factor in (source, relation, target))
    )
    found = gradients(entities.detach(), relations.detach(), step, 0.25, 0.05)
    torch.testing.assert_close(found, torch.autograd.grad(loss, [entities, relations]), atol=1e-4, rtol=1e-4)
