"""Sample sizes, the gate's forecast, the sampler and coverage."""
