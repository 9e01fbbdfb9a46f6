"""Running a learner's update, written in plain torch, as one call into compiled code.

On small networks torch spends several times longer dispatching operations than computing them. So the update is
recorded once, backward pass and optimiser included (`tracer`), as a list of simple instructions (`program`),
which one precompiled kernel then follows for one run after another (`machine`). Nothing is compiled for the learner.
An update that cannot be recorded faithfully runs in torch as written (`compiled`).
"""
