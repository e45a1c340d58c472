from glob import glob

from setuptools import find_packages, setup

NAME = "vins_mission_tf"

setup(
    name=NAME,
    version="0.3.0",
    description="Visual-inertial odometry as a guarded aircraft pose in a level frame.",
    license="Apache-2.0",
    maintainer="vins_mission_tf maintainers",
    maintainer_email="maintainers@example.org",
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={"": ["py.typed", "*.html"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", glob("launch/*.launch.py")),
        (f"share/{NAME}/config", glob("config/*.yaml") + glob("config/*.rviz")),
        (f"share/{NAME}/config/autopilot", glob("config/autopilot/*")),
        (f"share/{NAME}/config/calibration", glob("config/calibration/*.yaml")),
    ],
    # The nodes need only the first three; the rest serve the command line.
    install_requires=[
        "numpy>=1.21",
        "PyYAML>=5.4",
        "transforms3d>=0.3.1",
        "Jinja2>=3.0",
        "mcap>=1.5",
        "plotly>=6",
        "pymavlink>=2.4.41",
        "pyulog>=1.1",
        "rosbags>=0.11.11",
        "tqdm>=4.60",
        # rosbags brings these too.
        "backports.zstd; python_version < '3.14'",
        "lz4",
        "ruamel.yaml",
    ],
    # `colcon test` runs pytest only if it is named here.
    extras_require={
        "export": ["av", "pyarrow"],
        "pico": ["xrobotoolkit-sdk"],
        "test": ["hypothesis", "pytest", "scipy"],
    },
    entry_points={
        "console_scripts": [
            f"mission_nodes = {NAME}.nodes.mission:mission_nodes",
            f"alignment_node = {NAME}.nodes.mission:alignment_node",
            f"imu_node = {NAME}.nodes.mission:imu_node",
            f"cloud_node = {NAME}.nodes.mission:cloud_node",
            f"pico_node = {NAME}.nodes.pico:main",
            f"static_tf_node = {NAME}.nodes.static_tf:main",
            f"square = {NAME}.nodes.square:main",
            f"bag_player = {NAME}.player:main",
            f"vins-mission-tf = {NAME}.cli:main",
        ]
    },
)
