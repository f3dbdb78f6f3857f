"""What the tests ask of Vulkan beyond the example's renderer: its own uploads and read-backs, and shared buffers."""

import numpy as np
import vulkan as vk
from sharing import ANY_ACCESS, ANY_STAGE, GENERAL, MEMORY_FD, OUTSIDE, Device

TRANSFER = vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
HOST = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT


class Vulkan(Device):
    def shared_buffer(self, nbytes, *, dedicated=False):
        """The buffer, its memory, and the size of that."""
        external = vk.VkExternalMemoryBufferCreateInfo(handleTypes=MEMORY_FD)
        buffer = self.create("Buffer", pNext=external, size=nbytes, usage=TRANSFER)
        only_for = vk.VkMemoryDedicatedAllocateInfo(buffer=buffer) if dedicated else None
        export = vk.VkExportMemoryAllocateInfo(pNext=only_for, handleTypes=MEMORY_FD)
        return buffer, *self._bind(buffer, vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, export)

    def _bind(self, buffer, properties, chain=None):
        needs = vk.vkGetBufferMemoryRequirements(self.handle, buffer)
        memory = self.allocate(needs.size, needs.memoryTypeBits, properties, chain)
        vk.vkBindBufferMemory(self.handle, buffer, memory, 0)
        return memory, needs.size

    def write(self, target, values, level=0):
        self._transfer(target, values, level, upload=True)

    def read(self, source, shape, dtype, level=0):
        return self._transfer(source, np.zeros(shape, dtype), level, upload=False)

    def _transfer(self, other, values, level, *, upload):
        host = self.create("Buffer", size=values.nbytes, usage=TRANSFER)
        memory, _ = self._bind(host, HOST)
        mapped = np.frombuffer(vk.vkMapMemory(self.handle, memory, 0, values.nbytes, 0), values.dtype)
        mapped[:] = values.ravel()
        is_image = hasattr(other, "range")
        with self.submit([other] if is_image else []) as commands:
            if is_image:
                region = vk.VkBufferImageCopy(
                    imageSubresource=vk.VkImageSubresourceLayers(other.range.aspectMask, level, 0, 1),
                    imageExtent=vk.VkExtent3D(values.shape[1], values.shape[0], 1),
                )
                if upload:
                    vk.vkCmdCopyBufferToImage(commands, host, other.handle, GENERAL, 1, [region])
                else:
                    vk.vkCmdCopyImageToBuffer(commands, other.handle, GENERAL, host, 1, [region])
            else:
                self._hand_over(commands, other, OUTSIDE, self.family)
                ends = (host, other) if upload else (other, host)
                vk.vkCmdCopyBuffer(commands, *ends, 1, [vk.VkBufferCopy(size=values.nbytes)])
                self._hand_over(commands, other, self.family, OUTSIDE)
            seen = vk.VkMemoryBarrier(srcAccessMask=ANY_ACCESS, dstAccessMask=vk.VK_ACCESS_HOST_READ_BIT)
            vk.vkCmdPipelineBarrier(commands, ANY_STAGE, vk.VK_PIPELINE_STAGE_HOST_BIT, 0, 1, [seen], 0, None, 0, None)
        self.wait()
        return mapped.reshape(values.shape).copy()

    def _hand_over(self, commands, buffer, source, target):
        barrier = vk.VkBufferMemoryBarrier(
            srcAccessMask=ANY_ACCESS,
            dstAccessMask=ANY_ACCESS,
            srcQueueFamilyIndex=source,
            dstQueueFamilyIndex=target,
            buffer=buffer,
            size=2**64 - 1,
        )
        vk.vkCmdPipelineBarrier(commands, ANY_STAGE, ANY_STAGE, 0, 0, None, 1, [barrier], 0, None)
