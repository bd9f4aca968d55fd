// Runs a compute shader over one buffer of eight numbers, and prints them.
#define VULKAN_HPP_NO_SPACESHIP_OPERATOR
#include <fstream>
#include <iostream>
#include <iterator>
#include <vulkan/vulkan.hpp>

int main(int, char** argv) {
  std::ifstream file(argv[1], std::ios::binary);
  const std::vector<char> code{std::istreambuf_iterator<char>(file), {}};
  const float priority = 1;
  const vk::DeviceQueueCreateInfo queue({}, 0, 1, &priority);
  const auto device = vk::createInstance({}).enumeratePhysicalDevices().at(0).createDevice({{}, queue});

  // Lavapipe has one kind of memory, which the host can map.
  const auto buffer = device.createBuffer({{}, 32, vk::BufferUsageFlagBits::eStorageBuffer});
  const auto memory = device.allocateMemory({device.getBufferMemoryRequirements(buffer).size, 0});
  device.bindBufferMemory(buffer, memory, 0);

  const auto storage = vk::DescriptorType::eStorageBuffer;
  const vk::DescriptorSetLayoutBinding binding(0, storage, 1, vk::ShaderStageFlagBits::eCompute);
  const auto set_layout = device.createDescriptorSetLayout({{}, binding});
  const vk::DescriptorPoolSize size(storage, 1);
  const auto set = device.allocateDescriptorSets({device.createDescriptorPool({{}, 1, size}), set_layout}).at(0);
  const vk::DescriptorBufferInfo whole(buffer, 0, 32);
  device.updateDescriptorSets(vk::WriteDescriptorSet(set, 0, 0, storage, {}, whole), {});

  const auto layout = device.createPipelineLayout({{}, set_layout});
  const auto shader = device.createShaderModule({{}, code.size(), reinterpret_cast<const uint32_t*>(code.data())});
  const auto pipeline = device.createComputePipeline({}, {{}, {{}, vk::ShaderStageFlagBits::eCompute, shader, "main"}, layout}).value;

  const auto pool = device.createCommandPool({});
  const auto commands = device.allocateCommandBuffers({pool, vk::CommandBufferLevel::ePrimary, 1}).at(0);
  commands.begin(vk::CommandBufferBeginInfo());
  commands.bindPipeline(vk::PipelineBindPoint::eCompute, pipeline);
  commands.bindDescriptorSets(vk::PipelineBindPoint::eCompute, layout, 0, set, {});
  commands.dispatch(1, 1, 1);
  commands.end();
  device.getQueue(0, 0).submit(vk::SubmitInfo({}, {}, commands));
  device.waitIdle();

  const auto* values = static_cast<const uint32_t*>(device.mapMemory(memory, 0, 32));
  for (int i = 0; i < 8; ++i) std::cout << values[i] << ' ';
}
