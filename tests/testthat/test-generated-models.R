test_on_devices("generated fits are those of glm() and sandwich", {
  expect_generated("models", device, if (device != "cpu") c(cases = 6))
})
