pytest_plugins = ["recon_pytest.plugin"]
