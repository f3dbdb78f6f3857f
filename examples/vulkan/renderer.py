"""A small Vulkan renderer: depth-tested triangles into a colour and a depth attachment that can be exported."""

from pathlib import Path

import numpy as np
import vulkan as vk
from sharing import GENERAL

VERTEX = vk.VK_SHADER_STAGE_VERTEX_BIT
TRIANGLE_BYTES = 3 * 8 * 4


class Renderer:
    def __init__(self, device, width, height, colour_format, depth_format):
        self.device = device
        self.colour = device.image(width, height, colour_format)
        self.depth = device.image(width, height, depth_format)
        self._area = vk.VkRect2D(extent=vk.VkExtent2D(width, height))
        self._pass = self._render_pass()
        views = [
            device.create(
                "ImageView",
                image=image.handle,
                viewType=vk.VK_IMAGE_VIEW_TYPE_2D,
                format=image.format,
                subresourceRange=image.range,
            )
            for image in (self.colour, self.depth)
        ]
        self._framebuffer = device.create(
            "Framebuffer", renderPass=self._pass, pAttachments=views, width=width, height=height, layers=1
        )
        constants = vk.VkPushConstantRange(stageFlags=VERTEX, size=TRIANGLE_BYTES)
        self._layout = device.create("PipelineLayout", pPushConstantRanges=[constants])
        self._pipeline = self._graphics_pipeline(width, height)

    def _render_pass(self):
        attachments = [
            vk.VkAttachmentDescription(
                format=image.format,
                samples=vk.VK_SAMPLE_COUNT_1_BIT,
                loadOp=vk.VK_ATTACHMENT_LOAD_OP_CLEAR,
                storeOp=vk.VK_ATTACHMENT_STORE_OP_STORE,
                initialLayout=GENERAL,
                finalLayout=GENERAL,
            )
            for image in (self.colour, self.depth)
        ]
        colour, depth = (vk.VkAttachmentReference(index, GENERAL) for index in range(2))
        subpass = vk.VkSubpassDescription(pColorAttachments=[colour], pDepthStencilAttachment=depth)
        return self.device.create("RenderPass", pAttachments=attachments, pSubpasses=[subpass])

    def _graphics_pipeline(self, width, height):
        stages = []
        for stage, name in ((VERTEX, "triangle.vert.spv"), (vk.VK_SHADER_STAGE_FRAGMENT_BIT, "triangle.frag.spv")):
            code = Path(__file__).with_name(name).read_bytes()
            module = self.device.create("ShaderModule", codeSize=len(code), pCode=code)
            stages.append(vk.VkPipelineShaderStageCreateInfo(stage=stage, module=module, pName="main"))
        info = vk.VkGraphicsPipelineCreateInfo(
            pStages=stages,
            pVertexInputState=vk.VkPipelineVertexInputStateCreateInfo(),
            pInputAssemblyState=vk.VkPipelineInputAssemblyStateCreateInfo(
                topology=vk.VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST
            ),
            pViewportState=vk.VkPipelineViewportStateCreateInfo(
                pViewports=[vk.VkViewport(0, 0, width, height, 0, 1)], pScissors=[self._area]
            ),
            pRasterizationState=vk.VkPipelineRasterizationStateCreateInfo(lineWidth=1),
            pMultisampleState=vk.VkPipelineMultisampleStateCreateInfo(rasterizationSamples=vk.VK_SAMPLE_COUNT_1_BIT),
            pDepthStencilState=vk.VkPipelineDepthStencilStateCreateInfo(
                depthTestEnable=True, depthWriteEnable=True, depthCompareOp=vk.VK_COMPARE_OP_LESS
            ),
            pColorBlendState=vk.VkPipelineColorBlendStateCreateInfo(
                pAttachments=[vk.VkPipelineColorBlendAttachmentState(colorWriteMask=0b1111)]
            ),
            layout=self._layout,
            renderPass=self._pass,
        )
        return self.device.own("Pipeline", vk.vkCreateGraphicsPipelines(self.device.handle, None, 1, [info], None)[0])

    def draw(self, triangles, background=(0, 0, 0, 1), *, wait=(), signal=()):
        """Submit one frame. `triangles` is (n, 3, 8): for each corner, x, y, z, w in clip space and then RGBA."""
        clear = [
            vk.VkClearValue(color=vk.VkClearColorValue(float32=list(background))),
            vk.VkClearValue(depthStencil=vk.VkClearDepthStencilValue(depth=1.0)),
        ]
        begin = vk.VkRenderPassBeginInfo(
            renderPass=self._pass, framebuffer=self._framebuffer, renderArea=self._area, pClearValues=clear
        )
        with self.device.submit([self.colour, self.depth], wait=wait, signal=signal) as commands:
            vk.vkCmdBeginRenderPass(commands, begin, vk.VK_SUBPASS_CONTENTS_INLINE)
            vk.vkCmdBindPipeline(commands, vk.VK_PIPELINE_BIND_POINT_GRAPHICS, self._pipeline)
            for triangle in np.ascontiguousarray(triangles, np.float32):
                vk.vkCmdPushConstants(commands, self._layout, VERTEX, 0, TRIANGLE_BYTES, vk.ffi.from_buffer(triangle))
                vk.vkCmdDraw(commands, 3, 1, 0, 0)
            vk.vkCmdEndRenderPass(commands)
