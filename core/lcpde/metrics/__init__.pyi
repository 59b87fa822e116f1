from .restoration import bias as bias
from .restoration import psnr as psnr
from .restoration import ssim as ssim
