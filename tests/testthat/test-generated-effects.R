test_on_devices("the effects of generated models are those that glm() gives", {
  expect_generated("effects", device, if (device != "cpu") c(cases = 8))
})
