"""Interactive previews of a model's result on one plane, independent of any GUI toolkit.

`planes` reads a plane into a `ViewData`. A `PreviewCache` computes the result of a
`ModelVariant` on any region of it: exactly as an export does at downscale factor 1, or
approximately on a downscaled input. `scheduling` selects the factor that meets a time budget.
"""
