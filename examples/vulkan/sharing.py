"""The Vulkan side of sharing: a device whose images and semaphores can be exported. It knows nothing of Crossframe."""

import contextlib
import itertools
import uuid
from dataclasses import dataclass

import vulkan as vk

MEMORY_FD = vk.VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT
SEMAPHORE_FD = vk.VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT
GENERAL = vk.VK_IMAGE_LAYOUT_GENERAL
OUTSIDE = 0xFFFFFFFE  # VK_QUEUE_FAMILY_EXTERNAL
ANY_STAGE = vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT
ANY_ACCESS = vk.VK_ACCESS_MEMORY_READ_BIT | vk.VK_ACCESS_MEMORY_WRITE_BIT
SUBMISSIONS_IN_FLIGHT = 16


@dataclass
class Image:
    handle: object
    memory: object
    size: int
    """Of the whole allocation, in bytes."""
    format: int
    range: object


class Device:
    """Vulkan 1.2 on the device with this UUID, or with None on the software device, lavapipe."""

    def __init__(self, device_uuid=None):
        with contextlib.ExitStack() as self._undo:
            application = vk.VkApplicationInfo(apiVersion=vk.VK_MAKE_VERSION(1, 2, 0))
            instance = vk.vkCreateInstance(vk.VkInstanceCreateInfo(pApplicationInfo=application), None)
            self._undo.callback(vk.vkDestroyInstance, instance, None)
            self.physical, self.uuid = _choose(instance, device_uuid)
            self._open()
            self._undo = self._undo.pop_all()

    def _open(self):
        families = vk.vkGetPhysicalDeviceQueueFamilyProperties(self.physical)
        self.family = next(i for i, family in enumerate(families) if family.queueFlags & vk.VK_QUEUE_GRAPHICS_BIT)
        offered = {e.extensionName for e in vk.vkEnumerateDeviceExtensionProperties(self.physical, None)}
        self.shares_semaphores = "VK_KHR_external_semaphore_fd" in offered
        extensions = ["VK_KHR_external_memory_fd"] + ["VK_KHR_external_semaphore_fd"] * self.shares_semaphores
        info = vk.VkDeviceCreateInfo(
            pNext=vk.VkPhysicalDeviceTimelineSemaphoreFeatures(timelineSemaphore=True),
            pQueueCreateInfos=[vk.VkDeviceQueueCreateInfo(queueFamilyIndex=self.family, pQueuePriorities=[1.0])],
            ppEnabledExtensionNames=extensions,
        )
        self.handle = vk.vkCreateDevice(self.physical, info, None)
        self._undo.callback(vk.vkDestroyDevice, self.handle, None)
        self.queue = vk.vkGetDeviceQueue(self.handle, self.family, 0)
        pool = self.create(
            "CommandPool", flags=vk.VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, queueFamilyIndex=self.family
        )
        info = vk.VkCommandBufferAllocateInfo(commandPool=pool, commandBufferCount=SUBMISSIONS_IN_FLIGHT)
        self._commands = itertools.cycle(
            [
                (commands, self.create("Fence", flags=vk.VK_FENCE_CREATE_SIGNALED_BIT))
                for commands in vk.vkAllocateCommandBuffers(self.handle, info)
            ]
        )

    def create(self, kind, **fields):
        """`vkCreate<kind>` from the fields of its create-info. `close` destroys it."""
        info = getattr(vk, f"Vk{kind}CreateInfo")(**fields)
        return self.own(kind, getattr(vk, f"vkCreate{kind}")(self.handle, info, None))

    def own(self, kind, handle):
        self._undo.callback(getattr(vk, f"vkDestroy{kind}"), self.handle, handle, None)
        return handle

    def allocate(self, size, type_bits, properties, chain=None):
        types = vk.vkGetPhysicalDeviceMemoryProperties(self.physical)
        index = next(
            i
            for i in range(types.memoryTypeCount)
            if type_bits >> i & 1 and types.memoryTypes[i].propertyFlags & properties == properties
        )
        info = vk.VkMemoryAllocateInfo(pNext=chain, allocationSize=size, memoryTypeIndex=index)
        memory = vk.vkAllocateMemory(self.handle, info, None)
        self._undo.callback(vk.vkFreeMemory, self.handle, memory, None)
        return memory

    def image(self, width, height, format, *, levels=1, dedicated=True, offset=0):
        """An optimal-tiling attachment in memory that can be exported. `format` is a name: VK_FORMAT_D32_SFLOAT."""
        is_depth = format.startswith("VK_FORMAT_D")
        usage = vk.VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT if is_depth else vk.VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT
        handle = self.create(
            "Image",
            pNext=vk.VkExternalMemoryImageCreateInfo(handleTypes=MEMORY_FD),
            imageType=vk.VK_IMAGE_TYPE_2D,
            format=getattr(vk, format),
            extent=vk.VkExtent3D(width, height, 1),
            mipLevels=levels,
            arrayLayers=1,
            samples=vk.VK_SAMPLE_COUNT_1_BIT,
            tiling=vk.VK_IMAGE_TILING_OPTIMAL,
            usage=usage | vk.VK_IMAGE_USAGE_TRANSFER_SRC_BIT | vk.VK_IMAGE_USAGE_TRANSFER_DST_BIT,
        )
        needs = vk.vkGetImageMemoryRequirements(self.handle, handle)
        only_for = vk.VkMemoryDedicatedAllocateInfo(image=handle) if dedicated else None
        export = vk.VkExportMemoryAllocateInfo(pNext=only_for, handleTypes=MEMORY_FD)
        size = offset + needs.size
        memory = self.allocate(size, needs.memoryTypeBits, vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, export)
        vk.vkBindImageMemory(self.handle, handle, memory, offset)
        aspect = vk.VK_IMAGE_ASPECT_DEPTH_BIT if is_depth else vk.VK_IMAGE_ASPECT_COLOR_BIT
        image = Image(handle, memory, size, getattr(vk, format), vk.VkImageSubresourceRange(aspect, 0, levels, 0, 1))
        with self.submit() as commands:
            _barrier(commands, [image], self.family, self.family, vk.VK_IMAGE_LAYOUT_UNDEFINED)
            _barrier(commands, [image], self.family, OUTSIDE)
        self.wait()
        return image

    def semaphore(self, *, timeline):
        kind = vk.VK_SEMAPHORE_TYPE_TIMELINE if timeline else vk.VK_SEMAPHORE_TYPE_BINARY
        export = vk.VkExportSemaphoreCreateInfo(handleTypes=SEMAPHORE_FD)
        return self.create("Semaphore", pNext=vk.VkSemaphoreTypeCreateInfo(pNext=export, semaphoreType=kind))

    def memory_fd(self, memory):
        """A new fd, which the caller closes."""
        info = vk.VkMemoryGetFdInfoKHR(memory=memory, handleType=MEMORY_FD)
        return vk.vkGetDeviceProcAddr(self.handle, "vkGetMemoryFdKHR")(self.handle, info)

    def semaphore_fd(self, semaphore):
        """A new fd, which the caller closes."""
        info = vk.VkSemaphoreGetFdInfoKHR(semaphore=semaphore, handleType=SEMAPHORE_FD)
        return vk.vkGetDeviceProcAddr(self.handle, "vkGetSemaphoreFdKHR")(self.handle, info)

    @contextlib.contextmanager
    def submit(self, images=(), *, wait=(), signal=()):
        """Record commands and submit them. `wait` and `signal` are pairs of a semaphore and its value.

        Between submissions the shared `images` belong to the other API, in the general layout. They are taken from it
        before the commands and handed back after them.
        """
        commands, fence = next(self._commands)
        vk.vkWaitForFences(self.handle, 1, [fence], True, 2**64 - 1)
        vk.vkBeginCommandBuffer(commands, vk.VkCommandBufferBeginInfo())
        _barrier(commands, images, OUTSIDE, self.family)
        yield commands
        _barrier(commands, images, self.family, OUTSIDE)
        vk.vkEndCommandBuffer(commands)
        info = vk.VkSubmitInfo(
            pNext=vk.VkTimelineSemaphoreSubmitInfo(
                pWaitSemaphoreValues=[value for _, value in wait], pSignalSemaphoreValues=[value for _, value in signal]
            ),
            pWaitSemaphores=[semaphore for semaphore, _ in wait],
            pWaitDstStageMask=[ANY_STAGE] * len(wait),
            pCommandBuffers=[commands],
            pSignalSemaphores=[semaphore for semaphore, _ in signal],
        )
        vk.vkResetFences(self.handle, 1, [fence])
        vk.vkQueueSubmit(self.queue, 1, [info], fence)

    def wait(self):
        vk.vkQueueWaitIdle(self.queue)

    def close(self):
        self.wait()
        self._undo.close()


def _choose(instance, device_uuid):
    for physical in vk.vkEnumeratePhysicalDevices(instance):
        identity = vk.VkPhysicalDeviceIDProperties()
        found = vk.VkPhysicalDeviceProperties2(pNext=identity)
        vk.vkGetPhysicalDeviceProperties2(physical, found)
        its_uuid = uuid.UUID(bytes=bytes(identity.deviceUUID))
        if its_uuid == device_uuid if device_uuid else found.properties.deviceType == vk.VK_PHYSICAL_DEVICE_TYPE_CPU:
            return physical, its_uuid
    wanted = f"device {device_uuid}" if device_uuid else "software device (on Debian: mesa-vulkan-drivers)"
    raise LookupError(f"Vulkan has no {wanted}")


def _barrier(commands, images, source_family, target_family, old_layout=GENERAL):
    barriers = [
        vk.VkImageMemoryBarrier(
            srcAccessMask=ANY_ACCESS,
            dstAccessMask=ANY_ACCESS,
            oldLayout=old_layout,
            newLayout=GENERAL,
            srcQueueFamilyIndex=source_family,
            dstQueueFamilyIndex=target_family,
            image=image.handle,
            subresourceRange=image.range,
        )
        for image in images
    ]
    if barriers:
        vk.vkCmdPipelineBarrier(commands, ANY_STAGE, ANY_STAGE, 0, 0, None, 0, None, len(barriers), barriers)
