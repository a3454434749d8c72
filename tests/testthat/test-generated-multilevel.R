test_on_devices("generated posteriors have the right terms, and predict their own rows", {
  expect_generated("multilevel", device, if (device != "cpu") c(cases = 12))
})
